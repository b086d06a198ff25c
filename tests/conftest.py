import os
from importlib.util import find_spec

import pytest
from hypothesis import settings

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("SDL_AUDIODRIVER", "dummy")
os.environ.setdefault("MPLBACKEND", "agg")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

EXTRAS = "torch", "stable_baselines3", "Box2D", "minari", "pyarrow", "h5py", "distributed"
MISSING = {name for name in EXTRAS if find_spec(name) is None}
"""Some platforms have no wheel of these."""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test that fails for want of a missing extra, however deep the import lies."""
    try:
        return (yield)
    except Exception as failure:
        cause = failure
        while cause is not None:
            said = str(cause).lower().replace("-", "_") if isinstance(cause, ImportError) else ""
            for name in (name for name in MISSING if name.lower() in said):
                pytest.skip(f"needs {name}")
            cause = cause.__cause__ or cause.__context__
        raise


pytest_runtest_setup = pytest_runtest_call
