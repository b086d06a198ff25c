"""The real command in a real window, on an X server of its own, with real key presses."""

import os
import shutil
import subprocess
import sys
import time

import pytest

import rhirl_gym as rg

RHIRL = [sys.executable, "-c", "from rhirl_gym.ui.cli import main; main()"]
MISSING = [tool for tool in ("Xvfb", "xdotool") if not shutil.which(tool)]


def without_display():
    return {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")}


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            yield without_display() | {"DISPLAY": f":{int(server.stdout.readline())}", "SDL_VIDEODRIVER": "x11"}
        finally:
            server.terminate()


@pytest.mark.skipif(bool(MISSING), reason=f"needs {' and '.join(MISSING)} (apt-get install xvfb xdotool)")
def test_record_kill_reopen_and_train(display, tmp_path):
    path = tmp_path / "walks.jsonl"
    command = [*RHIRL, "record", "RHIRLNavigation-v0", path, "--set", "layout=['..B', '.R.', '...']", "--start", "0,0"]

    def xdotool(*arguments):
        subprocess.run(["xdotool", *arguments], env=display, check=True, timeout=60, stdout=subprocess.DEVNULL)

    def session(keys, kept, then):
        with subprocess.Popen(command, env=display, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
            try:
                xdotool("search", "--sync", "--onlyvisible", "--pid", str(child.pid))
                time.sleep(1)  # for SDL to take the keyboard focus
                xdotool("key", *keys)
                deadline = time.monotonic() + 60
                while not path.exists() or path.read_text().count("\n") <= kept:
                    assert time.monotonic() < deadline and child.poll() is None
                    time.sleep(0.05)
                then(child)
                return (*child.communicate(timeout=60), child.returncode)
            finally:
                child.kill()

    def kill_mid_episode(child):
        time.sleep(1.5)
        xdotool("key", "Up", "sleep", "0.3")
        child.kill()

    session(["Up", "Up", "Right", "Right"], 1, kill_mid_episode)
    assert rg.load_demos(path).actions.tolist() == [0, 0, 2, 2]

    with path.open("a") as file:
        file.write('{"terminated":tr')  # as if the kill had come during a write
    out, errors, code = session(["d", "d", "w", "w"], 2, lambda child: xdotool("key", "Escape"))
    assert code == 0 and "torn" in errors and "pygame" not in out
    assert rg.load_demos(path).actions.tolist() == [0, 0, 2, 2, 2, 2, 0, 0]

    subprocess.run([*RHIRL, "train", path, "--out", tmp_path / "walk.agent"], check=True, capture_output=True)
    agent = rg.load_agent(tmp_path / "walk.agent")
    assert rg.evaluate(agent, agent.env, episodes=10).success_rate == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_no_display_gets_one_line(tmp_path):
    command = [*RHIRL, "record", "RHIRLLunarLander-v0", tmp_path / "flights.jsonl"]
    result = subprocess.run(command, env=without_display(), capture_output=True, text=True, timeout=60)
    assert result.returncode == 1 and not result.stdout
    assert len(result.stderr.splitlines()) == 1 and "no display" in result.stderr
