import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence
from typer.testing import CliRunner

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs.sdl import pygame
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.cli import app
from rhirl_gym.ui.interactive.flight import LiveFlight
from rhirl_gym.ui.interactive.gif import write_gif
from rhirl_gym.ui.interactive.plan import STEPS_AHEAD
from rhirl_gym.ui.interactive.player import REST
from rhirl_gym.ui.interactive.stage import staged
from rhirl_gym.ui.window import loop


@pytest.fixture(scope="module")
def env():
    return gym.make("RHIRLNavigation-v0", layout=["....B", ".R...", "....."])


@pytest.fixture(scope="module")
def demos(env):
    return scripted_demos(env, 3)


@pytest.fixture(scope="module")
def agent(env, demos):
    return rg.RHIRL(env, rehearse=False).fit(demos)


@pytest.fixture
def gif(tmp_path):
    return tmp_path / "out.gif"


def frames_of(path):
    with Image.open(path) as image:
        return [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(image)]


def test_a_gif_reads_back_as_written(gif):
    frames = [np.full((20, 30, 3), (13, 19, 36), np.uint8) for _ in range(4)]
    frames[1][2:5, 7:9] = frames[2][2:5, 7:9] = frames[3][15:, 25:] = (255, 0, 0)
    write_gif(frames, gif, 50)
    assert np.array_equal(frames_of(gif), frames)
    with Image.open(gif) as image:
        assert (image.info["loop"], image.info["duration"]) == (0, 50)


def test_an_agent_flies_and_its_saved_copy_flies_alike(agent, gif, tmp_path):
    rg.watch(agent, gif=gif, starts=[(0, 0)])
    frames = frames_of(gif)
    first, last = (np.argwhere((abs(frame - (0xE6, 0x9F, 0)) < 12).all(axis=2)) for frame in (frames[0], frames[-1]))
    assert last[:, 1].max() - first[:, 1].max() == pytest.approx(4 * 72, abs=3)
    agent.save(tmp_path / "walk.agent")
    rg.watch(tmp_path / "walk.agent", gif=gif, starts=(0, 0))
    assert np.array_equal(frames_of(gif), frames)


def test_a_replay_lasts_as_long_as_its_steps(demos, gif, tmp_path):
    demos.save(tmp_path / "walks.jsonl")
    rg.watch(tmp_path / "walks.jsonl", gif=gif, fps=5)
    beats = len(demos.actions) + len(demos) - 1  # each later episode shows its start for one step
    assert len(frames_of(gif)) * 0.05 == pytest.approx(beats / 5 + len(demos) * REST, abs=0.16)


def test_another_environment_is_played_and_replayed(gif):
    env = gym.make("CartPole-v1")
    for subject in lambda observation: 1, rg.collect(lambda observation: 1, env, 1):
        rg.watch(subject, env, gif=gif, episodes=1)
        frames = frames_of(gif)
        assert (frames[0][50:] != frames[-1][50:]).any()


def test_the_plan_is_the_path_that_is_then_flown_and_leaves_the_memory_alone():
    class Rocker:
        """Coasts for its first five steps, which it counts in its memory."""

        calls = 0

        def predict(self, observations, state=None, episode_start=None):
            self.calls += 1
            assert episode_start.all() == (state is None)
            steps = np.zeros(len(observations)) if state is None else state
            return np.where(steps < 5, 1, 2 * (observations[:, 1] > 0)), steps + 1

    with staged("RHIRLMountainCar-v0") as stage:
        pilot = Actor(rocker := Rocker(), stage.env, stage.env.reset()[0])
        for seed in range(2):
            flight, plans, rocker.calls = LiveFlight(stage.env, seed), [], 0
            while not flight.over:
                stage.picture(flight, 1, pilot)
                plans.append(list(stage._plan.states))
                flight.fly(pilot)
            for step, plan in enumerate(plans):
                assert np.array_equal(plan, flight.states[step : step + STEPS_AHEAD + 1])
            assert flight.actions[:5] == [1] * 5 and 1 not in flight.actions[5:]
            assert rocker.calls == 2 * len(plans)


def test_the_window_skips_on_enter_and_closes_after_the_last_episode(agent, monkeypatch):
    pygame.display.init()
    monkeypatch.setattr(loop, "require_display", lambda advice: None)
    for _ in range(2):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_RETURN))
    rg.watch(agent, episodes=2, fps=0.1)  # a step would take ten seconds
    assert not pygame.event.peek(pygame.KEYDOWN)


def test_the_watch_and_plot_commands(agent, demos, gif, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent.save("walk.agent"), demos.save("walks.jsonl")

    def rhirl(line):
        assert "Wrote" in CliRunner().invoke(app, line, catch_exceptions=False).stdout

    rhirl("watch walks.jsonl --gif out.gif --episodes 1")
    rhirl("watch walk.agent --gif out.gif --start 0,0")
    whole_map = frames_of(gif)[0]
    rhirl("watch walk.agent --gif out.gif --start 0,0 --set layout=.B")
    assert frames_of(gif)[0].shape[0] == whole_map.shape[0] - 2 * 72
    alone = frames_of(gif)[0]
    rhirl("watch walk.agent --gif out.gif --start 0,0 --set layout=.B --beside walk.agent")
    assert (frames_of(gif)[0] != alone).any()
    rhirl("plot walk.agent --demos walks.jsonl --start 0,0 --start 1,0 --out walk.svg")
    drawn = "demonstrations", "What matters", agent.explain().influences[0].name
    assert all(words in (tmp_path / "walk.svg").read_text() for words in drawn)


def test_mistakes_leave_the_old_gif_whole(agent, demos, gif):
    gif.write_bytes(b"old")
    for subject, options, message in [
        (agent, {"starts": [(0, 0), (9, 9)]}, "must be from"),
        (agent, {"episodes": 0}, "episodes"),
        (demos, {"starts": (0, 0)}, "starts are for agents"),
        (demos, {"env": "RHIRLLunarLander-v0"}, "recorded in RHIRLNavigation-v0"),
        (rg.Demos(demos), {}, "does not name"),
        (rg.collect(lambda observation: 0, gym.make("Acrobot-v1"), 1, max_steps=2), {}, "cannot replay"),
    ]:
        with pytest.raises(ValueError, match=message):
            rg.watch(subject, gif=gif, **options)
    assert gif.read_bytes() == b"old"
    with pytest.raises(ValueError, match=r"\.gif"):
        rg.watch(agent, gif=gif.with_suffix(".agent"))
