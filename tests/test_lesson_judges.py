"""The lessons' judges pass their teachers, and fail agents that skip the lesson."""

import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks.lessons import LESSONS, grid, lander
from benchmarks.lessons.trials import lockstep, perform

JUDGED = [name for name in LESSONS if name.startswith(("lander", "grid", "car"))]


class Reflex:
    """An agent from a function of one observation. It checks that its memory comes back."""

    def __init__(self, act):
        self.act = act

    def predict(self, observation, state=None, episode_start=None):
        assert episode_start.tolist() == [state is None] * len(observation)
        return np.array([self.act(row) for row in observation]), np.zeros((len(observation), 1))


def goal_seeker(name, env):
    rng, world = np.random.default_rng(0), env.unwrapped.model
    if name.startswith("lander"):
        return lander.Pilot(env, lander.Route(np.empty((0, 2)), "land", []), "smooth", 1.5, rng)
    if name.startswith("grid"):
        return grid.Walker(world.cells.shape, map(tuple, np.argwhere(world.cells == 1)), set(), "smooth", rng)
    return lambda state: 2 * int(state[1] > 0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", JUDGED)
def test_a_judge_passes_its_teacher_and_fails_a_goal_seeker(name, seed):
    lesson = LESSONS[name](seed)
    trial = lesson.trials["near"]
    assert lesson.demos.source == "scripted" and lesson.demos == LESSONS[name](seed).demos
    assert all(map(trial.judge, lesson.demos))
    direct = [perform(trial.env, goal_seeker(name, trial.env), options={"state": start}) for start in trial.starts[:8]]
    assert all(episode.terminated for episode in direct)
    passed = np.mean([trial.judge(episode) for episode in direct])
    assert passed == 1 if name == "lander-landing" else passed < 0.5


@pytest.mark.parametrize("name", ["lander-slalom", "lander-circuit", "lander-eight", "grid-loop"])
def test_order_matters(name):
    lesson = LESSONS[name](0)
    backwards = [rg.Episode(each.observations[::-1], each.actions, each.terminated) for each in lesson.demos]
    assert not any(map(lesson.trials["near"].judge, backwards))


@pytest.mark.parametrize("name", LESSONS)
def test_an_idle_agent_fails(name):
    if name.startswith("box2d"):
        pytest.importorskip("Box2D")
    for trial in LESSONS[name](0).trials.values():
        coast = {"RHIRLLunarLander-v0": 2, "RHIRLMountainCar-v0": 1}.get(trial.env.spec.id, 0)
        assert trial.run(Reflex(lambda _, coast=coast: coast)).share < 0.5


def test_the_best_policies_meet_the_bar():
    for name in ("lake-4-firm", "lake-8-slippery"):
        for trial in LESSONS[name](2).trials.values():
            assert trial.score(Reflex(trial.lake.policy.__getitem__)) > 0.95
    balance = Reflex(lambda state: int(state @ (0.1, 0.3, 3, 1) > 0))
    assert LESSONS["pole-falls"](0).trials["anywhere"].score(balance) == 500


def test_lanes_end_apart():
    starts = np.array([[0.0], [2.0], [-9.0]])
    episodes = lockstep(Reflex(lambda _: 0), starts, lambda states, _: (states + 1, states[:, 0] == 2), 5)
    assert [(len(episode), episode.terminated) for episode in episodes] == [(3, True), (1, True), (5, False)]


def test_a_world_with_an_obstacle_has_room_for_another_pad():
    for seed in range(30):
        lesson = LESSONS["lander-out-and-back"](seed)
        assert lesson.trials["transfer"].env.unwrapped.model.pad != lesson.env.unwrapped.model.pad
