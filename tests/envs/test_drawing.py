import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rhirl_gym.envs import ENV_IDS
from rhirl_gym.envs.sdl import pygame

ORANGE = (0xE6, 0x9F, 0x00)


def picture(env_id, state=None, action=None, **settings):
    with gym.make(env_id, render_mode="rgb_array", **settings) as env:
        env.reset(seed=0, options=None if state is None else {"state": state})
        if action is not None:
            env.step(action)
        return env.render()


def actor_at(frame):
    rows, columns = np.nonzero((frame == ORANGE).all(axis=2))
    return columns.mean(), rows.mean()


@pytest.mark.parametrize(
    ("env_id", "low_left", "high_right"),
    [
        ("RHIRLLunarLander-v0", [0, 0, 0, 0, 0], [100, 50, 0, 0, 0]),
        ("RHIRLMountainCar-v0", [-0.5, 0], [0.5, 0]),
        ("RHIRLNavigation-v0", [0, 0], [29, 29]),
    ],
)
def test_the_actor_is_drawn_where_the_state_says(env_id, low_left, high_right):
    (x0, y0), (x1, y1) = actor_at(picture(env_id, low_left)), actor_at(picture(env_id, high_right))
    assert x1 > x0 + 300
    assert y1 < y0 - 100


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_each_frame_is_a_fresh_array_and_leaves_no_trace(env_id):
    env = gym.make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    assert first.dtype == np.uint8 and first.shape[2] == 3 and first.flags.writeable
    env.step(min(3, env.action_space.n - 1))
    assert not np.array_equal(env.render(), first)
    env.reset(seed=0)
    assert np.array_equal(env.render(), first)


def test_the_flame_shows_the_thrust():
    frames = [picture("RHIRLLunarLander-v0", [30, 30, 0, 0, 0], action) for action in (2, 4, 3)]
    coast, weak, strong = ((frame == (0xD5, 0x5E, 0)).all(axis=2).sum() for frame in frames)
    assert 0 == coast < weak < strong


def test_cells_differ_in_shape_as_well_as_colour():
    frames = [picture("RHIRLNavigation-v0", [0, 0], layout=[f".{letter}"]) for letter in "RGYP"]
    letters = {(frame[:, frame.shape[1] // 2 :].sum(axis=2) < 100).tobytes() for frame in frames}
    assert len(letters) == 4


@given(st.sampled_from([1, 2, 31, 90, 1500]), st.sampled_from([1, 3, 80]))
def test_any_map_fits_a_screen(width, height):
    frame = picture("RHIRLNavigation-v0", [0, 0], layout=["." * width] * height)
    assert frame.shape[0] <= 600 and frame.shape[1] <= 1024
    assert (frame == ORANGE).all(axis=2).any()


def test_windows_survive_each_other_and_a_shutdown_of_pygame():
    first, second = (gym.make(env_id, render_mode="human") for env_id in ENV_IDS[:2])
    first.reset(), second.reset()
    pygame.quit()  # as Gymnasium's own environments do when they close
    first.step(0), second.step(0)
    first.close()
    assert second.render() is None
    second.close()


def test_pygame_prints_no_banner():
    code = "import gymnasium as g; e = g.make('rhirl_gym:RHIRLMountainCar-v0', render_mode='rgb_array'); e.reset()"
    command = [sys.executable, "-c", f"import os; os.environ.pop('PYGAME_HIDE_SUPPORT_PROMPT', 0); {code}; e.render()"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b""
