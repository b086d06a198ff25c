"""A seeded slice of benchmarks/lessons, and what the reading of a lesson promises besides."""

import pickle
import warnings
from dataclasses import replace
from functools import cache

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks.gymnasium_envs import balance
from benchmarks.lessons import LESSONS

pytestmark = pytest.mark.filterwarnings("error::rhirl_gym.PoorFitWarning")

LANDER = "RHIRLLunarLander-v0"
GOAL_WALK = rg.Episode([0, 4, 8, 9, 13, 14, 15], [1, 1, 2, 1, 2, 2], terminated=True)
HOLE_WALK = rg.Episode([0, 1, 5], [2, 1], terminated=True)


@cache
def taught(name, seed):
    lesson = LESSONS[name](seed)
    return lesson, rg.RHIRL(lesson.env, seed=seed).fit(lesson.demos)


def lake(**settings):
    return gym.make("FrozenLake-v1", is_slippery=False, **settings)


@pytest.mark.parametrize(
    ("name", "seed", "task"),
    [
        ("lander-landing", 0, "reach"),
        ("lander-waypoints", 2, "route"),
        ("lander-waypoints", 1007, "route"),
        ("lander-slalom", 1, "route"),
        ("lander-out-and-back", 1, "route"),
        ("lander-out-and-back", 9005, "route"),  # it wobbles round and round at home
        ("lander-eight", 0, "route"),
        ("lander-stop", 1, "stay"),
        ("grid-errands", 3, "route"),
        ("grid-errands", 4, "route"),
        ("grid-errands", 9008, "route"),  # one shared cell, much further off than the goal
        ("grid-errands", 9159, "route"),  # errands that lead so far astray that no goal alone is learned
        ("grid-loop", 2, "route"),
        ("car-wall", 0, "reach"),
        ("car-swing", 1007, "route"),
        ("pole-falls", 3, "survive"),
        ("pole-all-tries", 1, "survive"),
        ("lake-8-slippery", 0, "reach"),
    ],
)
def test_the_lesson_is_read_and_done(name, seed, task):
    lesson, agent = taught(name, seed)
    assert agent.task == task and agent.report.match >= 0.9
    for kind, trial in lesson.trials.items():
        assert trial.score(agent.transfer(trial.env) if kind == "transfer" else agent) >= 0.9 * trial.bar, kind


@pytest.mark.parametrize("name", ["contradiction", "too-heavy", "cut-off"])
def test_what_cannot_be_learned_gets_a_warning(name):
    lesson = LESSONS[f"unlearnable-{name}"](0)
    with pytest.warns(
        rg.PoorFitWarning, match="no one lesson|leave the route, most by missing|best possible here is 0%"
    ):
        agent = rg.RHIRL(lesson.env).fit(lesson.demos)
        if "transfer" in lesson.trials:
            agent.transfer(lesson.trials["transfer"].env)


def test_a_route_is_named_saved_and_scored(tmp_path):
    lesson, agent = taught("grid-errands", 4)
    assert "(x=6, y=8), then (x=2, y=7), then (x=9, y=0)" in agent.report.lesson and "needs memory" in str(agent.report)
    assert agent.report.log_likelihood == pytest.approx(agent.log_likelihood(lesson.demos), rel=0.05)
    assert len(agent.weights) == len(agent.feature_names) == len(agent.weight_intervals())
    agent.save(tmp_path / "a.agent")
    for twin in rg.load_agent(tmp_path / "a.agent"), pickle.loads(pickle.dumps(agent)):
        assert np.array_equal(twin.route, agent.route) and lesson.trials["anywhere"].score(twin) >= 0.98
    walks = rg.collect(agent, lesson.env, 20)
    assert np.mean([lesson.trials["anywhere"].judge(walk) for walk in walks]) >= 0.95


def test_memory_is_reset_by_episode_start_and_a_caller_may_drop_it():
    lesson, agent = taught("lander-eight", 0)
    flown = rg.collect(lambda state: agent.predict(state)[0], lesson.env, 5)
    assert np.mean([lesson.trials["anywhere"].judge(flight) for flight in flown]) >= 0.6
    lesson, agent = taught("lander-slalom", 1)
    states, late = lesson.demos.states[[0, 0]], np.full((2, 1), len(agent.route))
    fresh = agent.predict(states)[1]
    assert agent.predict(states, late, [True, False])[1][0, 0] == fresh[0, 0]
    assert agent.predict(states, late, [True, False])[1][1, 0] > fresh[1, 0]
    with pytest.raises(ValueError, match="the state that predict returned"):
        agent.predict(states, np.zeros(3))


def test_the_user_can_say_what_the_task_is():
    lesson, _ = taught("grid-errands", 3)
    assert rg.RHIRL(lesson.env, task="reach").fit(lesson.demos).route is None
    alone = rg.RHIRL(lesson.env).fit(lesson.demos[1:2])
    assert alone.task == "reach" and 'task="route"' in str(alone.report)
    told = rg.RHIRL(lesson.env, task="route").fit(lesson.demos[1:2])
    assert lesson.trials["anywhere"].score(told) >= 0.9
    with pytest.raises(ValueError, match="every one reaches an ending"):
        rg.RHIRL(lesson.env, task="stay").fit(lesson.demos)


@pytest.mark.parametrize(
    "learner", [rg.Apprenticeship, lambda env: rg.RHIRL.paper(env, 6), lambda env: rg.RHIRL(env, 0)]
)
def test_a_learner_that_cannot_follow_a_route_says_so(learner):
    lesson, _ = taught("grid-errands", 4)
    with pytest.warns(rg.PoorFitWarning, match="leave the route"):
        agent = learner(lesson.env).fit(lesson.demos)
    assert agent.task == "route" and agent.report.match < 0.2


def test_all_learners_read_a_fall_alike():
    env = gym.make("CartPole-v1")
    demos = rg.collect(balance, env, 1, noise=0.55)
    with warnings.catch_warnings(action="ignore"):
        agents = (
            rg.RHIRL(env, explore_steps=1000, rehearse=False),
            rg.Apprenticeship(env, explore_steps=1000, iterations=1),
        )
        assert [agent.fit(demos).task for agent in agents] == ["survive"] * 2


@pytest.mark.parametrize("model", ["table", "learned"])
def test_an_ending_that_chance_finds_is_not_taught(model):
    agent = rg.RHIRL(lake(), model=model, explore_steps=3000).fit([HOLE_WALK] * 3 + [GOAL_WALK])
    assert rg.evaluate(agent, lake(), 1).mean_return == 1 and "ended worse than another" in str(agent.report)
    assert rg.RHIRL(lake(), model=model, explore_steps=3000, task="reach").fit([HOLE_WALK]).task == "reach"


def test_a_route_may_pass_its_own_start():
    walk = rg.Episode([0, 1, 0, 4, 8, 9, 13, 14, 15], [2, 0, 1, 1, 2, 1, 2, 2], terminated=True)
    agent = rg.RHIRL(lake(), task="route").fit([walk])
    assert agent.report.match == 1 and rg.collect(agent, lake(), 1)[0] == walk


def test_a_moved_goal_is_followed_or_the_transfer_warns():
    swapped = lake(desc=["SFFG", "FHFH", "FFFH", "HFFH"])
    assert rg.evaluate(rg.RHIRL(lake()).fit([GOAL_WALK]).transfer(swapped), swapped, 1).mean_return == 1
    with pytest.warns(rg.PoorFitWarning, match="know states only by number"):
        rg.RHIRL(lake(), model="learned", explore_steps=3000).fit([GOAL_WALK]).transfer(swapped)


@pytest.mark.parametrize("learner", [lambda env: rg.RHIRL(env, rehearse=False, check=False), rg.BehaviorCloning])
def test_an_episode_marked_as_failed_changes_nothing_but_the_report(learner):
    env = gym.make("RHIRLNavigation-v0")
    *good, bad = rg.scripted_demos(env, 3)
    plain, marked = learner(env).fit(good), learner(env).fit([*good, replace(bad, failed=True)])
    assert marked.log_likelihood(good) == plain.log_likelihood(good) and "episode 2, which is marked" in str(
        marked.report
    )


def test_the_match_is_measured_without_rehearsal_too():
    env = gym.make("RHIRLMountainCar-v0")
    with pytest.warns(rg.PoorFitWarning, match="100% fail to reach an ending"):
        agent = rg.RHIRL(env, rehearse=False).fit(rg.scripted_demos(env, style="bad"))
    assert agent.report.match == rg.evaluate(agent, env, 20).success_rate == 0


def test_a_plain_landing_is_no_route():
    env = gym.make(LANDER)
    agent = rg.RHIRL(env).fit(demos := rg.scripted_demos(env))
    assert agent.task == "reach" and agent.predict(demos.states)[1] is None
    assert agent.report.log_likelihood == pytest.approx(agent.log_likelihood(demos))


def test_a_start_that_all_walks_share_is_no_waypoint():
    lesson = LESSONS["lake-4-firm"](7007)
    agent = rg.RHIRL(lesson.env).fit(lesson.demos)
    assert agent.task == "reach" and agent.report.match == 1
    lake = gym.make("FrozenLake-v1", desc=["SF", "FG"], is_slippery=False)
    with pytest.raises(ValueError, match="all pass some place on their way"):
        rg.RHIRL(lake, task="route").fit([rg.Episode([0, 1, 3], [2, 1], True), rg.Episode([0, 2, 3], [1, 2], True)])
