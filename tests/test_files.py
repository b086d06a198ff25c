import errno

import pytest

from rhirl_gym.files import check_replaceable, replacing


def test_only_a_file_of_the_same_kind_or_an_empty_one_may_be_replaced(tmp_path):
    def check():
        check_replaceable(path, "a poem", lambda file: file.read_text().startswith("O "))

    path = tmp_path / "a"
    check()
    for text in "", "O rose":
        path.write_text(text)
        check()
    path.write_text("Dear Sir")
    with pytest.raises(ValueError, match="is not a poem"):
        check()


def test_a_write_protected_file_is_left_alone(tmp_path):
    (path := tmp_path / "a").write_text("mine")
    path.chmod(0o444)
    with pytest.raises(PermissionError, match="write-protected"), replacing(path) as scratch:
        scratch.write_text("new")
    assert path.read_text() == "mine"


def test_an_error_names_the_users_file_and_leaves_nothing(tmp_path):
    with pytest.raises(OSError) as raised, replacing(tmp_path / "a") as scratch:
        raise OSError(errno.EACCES, "in use", str(scratch))
    assert raised.value.filename == str(tmp_path / "a") and not list(tmp_path.iterdir())
