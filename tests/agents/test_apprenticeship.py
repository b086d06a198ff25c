import subprocess
import sys
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.agents.catalog import make_agent
from rhirl_gym.learning.apprenticeship.solvers import best_of_both
from rhirl_gym.learning.report import PoorFitWarning

LANDER, CAR, NAVIGATION = "RHIRLLunarLander-v0", "RHIRLMountainCar-v0", "RHIRLNavigation-v0"
both_methods = pytest.mark.parametrize("method", ["projection", "max_margin"])
may_fit_poorly = pytest.mark.filterwarnings("ignore::rhirl_gym.learning.report.PoorFitWarning")


class Corridor(gym.Env):
    """Walk east to x = 1. The second variable never changes, and the reward must never be read."""

    observation_space = gym.spaces.Box(-1, 1, (2,), np.float64)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = np.array([self.np_random.uniform(-1, 0), 0.5])
        return self.state, {}

    def step(self, action):
        (self.state,), (ended,) = Walk().step(self.state[None], np.array([action]))
        return self.state, np.nan, bool(ended), False, {}


class Walk:
    n_actions = 2

    def step(self, states, actions):
        moved = states.copy()
        moved[:, 0] = np.clip(moved[:, 0] + 0.2 * actions - 0.1, -1, 1)
        return moved, moved[:, 0] >= 1


class Stumble:
    n_actions = 2

    def sample(self, states, actions, rng):
        return Walk().step(states, np.where(rng.random(len(states)) < 0.1, 1 - actions, actions))


def position(states):
    return states[:, :1]


@pytest.fixture(scope="module")
def corridor():
    env = gym.wrappers.TimeLimit(Corridor(), 60)
    return env, rg.collect(lambda _: 1, env, 2)


@pytest.fixture(scope="module")
def walker():
    env = gym.make(NAVIGATION)
    return rg.Apprenticeship(env, epsilon=0, iterations=12).fit(rg.scripted_demos(env, seed=12))


@pytest.fixture(scope="module")
def pilot():
    env = gym.make(LANDER)
    return rg.Apprenticeship(env).fit(rg.scripted_demos(env, seed=11))


@both_methods
@pytest.mark.parametrize("seed", [21, 22])
@pytest.mark.parametrize(("name", "style"), [(NAVIGATION, None), (CAR, "good")])
def test_navigation_and_the_car_from_fresh_starts(name, style, seed, method):
    env = gym.make(name)
    agent = rg.Apprenticeship(env, method).fit(rg.scripted_demos(env, seed=seed, style=style))
    result = rg.evaluate(agent, env)
    assert result.success_rate >= 0.95 and result.mean_obstacles <= 1


def test_a_colour_that_lies_off_the_demonstrated_routes_is_still_avoided():
    env = gym.make(NAVIGATION)  # for this seed, the nearest policy that always arrives gives purple no weight
    agent = rg.Apprenticeship(env, "max_margin", seed=1096).fit(rg.scripted_demos(env, seed=1096))
    assert rg.evaluate(agent, env).mean_obstacles <= 0.5


def test_a_zero_margin_does_not_end_the_search_for_a_policy_that_generalises():
    env = gym.make(CAR)
    demos, asked = rg.scripted_demos(env, style="good"), []
    by_heart = dict(zip(map(tuple, demos.states), demos.actions, strict=True))

    def solver(task, weights):
        """Its first policy repeats the demonstration, and coasts anywhere else."""
        asked.append(weights)
        return best_of_both(task, weights) if asked[1:] else lambda states: [by_heart.get(tuple(s), 1) for s in states]

    agent = rg.Apprenticeship(env, solver=solver).fit(demos)
    assert agent.margins[1] < 1e-9 and rg.evaluate(agent, env).success_rate >= 0.95


def test_the_lander_lands_here_and_in_a_changed_world(pilot):
    assert rg.evaluate(pilot, pilot.env).success_rate >= 0.85
    before, world = pilot.weights.copy(), gym.make(LANDER, pad=(40, 55, 0, 10), gravity=-0.15)
    assert rg.evaluate(pilot.transfer(world), world).success_rate >= 0.85
    assert np.array_equal(pilot.weights, before)


def test_hovering_needs_no_other_features():
    env = gym.make(LANDER)
    agent = rg.Apprenticeship(env, "max_margin", iterations=12).fit(
        rg.scripted_demos(env, style="hover", point=(30, 25))
    )
    result = rg.evaluate(agent, env, 30, max_steps=200)
    assert not result.terminated.any()
    assert np.median(np.linalg.norm(result.ends[:, :2] - (30, 25), axis=1)) < 10


def test_transfer_can_keep_the_reward_exactly(walker):
    world = gym.make(NAVIGATION, layout=rg.random_layout(12, 9, seed=3))
    moved = walker.transfer(world, rehearse=False)
    assert np.array_equal(moved.weights, walker.weights)
    assert rg.evaluate(moved, world).success_rate >= 0.95


def test_the_history_adds_up(walker):
    history = walker.history
    mixed_gap = (walker.mixture @ history.expectations - history.expert) / history.scales
    assert np.linalg.norm(mixed_gap) == pytest.approx(walker.margins[-1])
    assert np.array_equal(history.weights[walker.chosen], walker.weights)
    assert walker.report.converged == (walker.margins[-1] <= walker.epsilon)


def test_feature_expectations_are_discounted_and_an_ending_absorbs():
    env = gym.make(NAVIGATION, layout=[".YB"])
    agent = rg.Apprenticeship(env, gamma=0.9, features="colours").fit(rg.scripted_demos(env, starts=[[0, 0]]))
    expected = dict.fromkeys(agent.feature_names, 0) | {"yellow": 0.1, "blue": 0.9, "ending": 0.9}
    assert dict(zip(agent.feature_names, agent.history.expert, strict=True)) == pytest.approx(expected)
    assert agent.history.distances[agent.chosen] == pytest.approx(0)


def test_the_mixture_keeps_its_draw_for_an_episode(walker):
    mixed, states = walker.mixed(), np.zeros((2000, 2))
    actions, drawn = mixed.predict(states)
    assert np.allclose(np.bincount(drawn, minlength=len(walker.mixture)) / 2000, walker.mixture, atol=0.04)
    assert np.array_equal(mixed.predict(states, drawn, np.zeros(2000, bool))[1], drawn)
    assert not np.array_equal(mixed.predict(states, drawn, np.ones(2000, bool))[1], drawn)
    likeliest = walker.mixture.argmax()
    assert (actions[drawn == likeliest] == walker.policy(likeliest).predict(states[0])[0]).all()
    assert rg.evaluate(mixed, walker.env, 20).success_rate > 0.5


def test_loading_in_a_new_process_gives_the_same_actions(pilot, tmp_path):
    states = pilot.model.starts(np.random.default_rng(0), 200)
    pilot.save(tmp_path / "a.agent")
    np.save(tmp_path / "states.npy", states)
    code = "import numpy as n, rhirl_gym as r; n.save('acts', r.load_agent('a.agent').predict(n.load('states.npy'))[0])"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert np.array_equal(np.load(tmp_path / "acts.npy"), pilot.predict(states)[0])
    assert np.array_equal(rg.load_agent(tmp_path / "a.agent").margins, pilot.margins)


def test_idling_an_aborted_episode_and_a_missing_last_observation_change_nothing():
    env = gym.make(LANDER)
    first, second = rg.scripted_demos(env, seed=5)
    idle = rg.Episode(np.vstack([first.observations[[0] * 9], first.observations]), [2] * 9 + [*first.actions], True)
    aborted = rg.Episode(second.observations[:15], second.actions[:14])
    messy = [idle, aborted, replace(second, observations=second.states)]
    with pytest.warns(PoorFitWarning):
        agents = [
            rg.Apprenticeship(env, iterations=1, lattice_size=300).fit(demos) for demos in (messy, [first, second])
        ]
    assert np.array_equal(agents[0].history.expert, agents[1].history.expert)
    assert np.array_equal(agents[0].weights, agents[1].weights)
    assert not agents[0].report.converged


@may_fit_poorly
@both_methods
@pytest.mark.parametrize("fragment", [False, True])
def test_uneven_unfinished_episodes_fit(method, fragment):
    env = gym.make(CAR)
    (whole,) = rg.scripted_demos(env, starts=[[-0.5, 0]], noise=0.3)
    demos = [rg.Episode(whole.observations[: n + 1], whole.actions[:n], fragment=fragment) for n in (1, 20, 122)]
    for some in (demos, demos[:1]):
        assert np.isfinite(rg.Apprenticeship(env, method, iterations=2).fit(some).weights).all()


def test_demonstrations_under_other_physics_are_refused():
    with pytest.raises(ValueError, match="step"):
        rg.Apprenticeship(gym.make(CAR)).fit(list(rg.scripted_demos(gym.make(CAR, force=0.002))))


def test_huge_weights_of_your_own_act_as_small_ones_do():
    agent = rg.Apprenticeship(env := gym.make(NAVIGATION))
    agent.weights = 1000 * np.array([0, -1, -1, 0, -1, 0, 1])
    assert rg.evaluate(agent, env, 20).success_rate == 1


def test_a_slippery_grid():
    env = gym.make(NAVIGATION, layout=rg.random_layout(10, 10, seed=2), slip=0.2)
    assert rg.evaluate(rg.Apprenticeship(env).fit(rg.scripted_demos(env, 10)), env).success_rate >= 0.95


@pytest.mark.parametrize("model", [Walk(), Stumble()])
def test_your_own_model_and_features(corridor, model, tmp_path):
    env, demos = corridor
    parts = {"model": model, "features": position, "action_features": lambda _, actions: actions[:, None]}
    agent = rg.Apprenticeship(env, iterations=3, **parts).fit(demos)
    agent.save(tmp_path / "a.agent")
    with pytest.raises(ValueError, match="model="):
        rg.load_agent(tmp_path / "a.agent")
    assert rg.evaluate(rg.load_agent(tmp_path / "a.agent", **parts), env, 20).terminated.all()


def test_your_own_solver_follows_a_transfer(corridor):
    def myopic(task, weights):
        return lambda states: (task.steps(states)[0] @ weights).argmax(axis=1)

    env, demos = corridor
    agent = rg.Apprenticeship(env, model=Walk(), features=position, solver=myopic).fit(demos)
    moved = agent.transfer(env, model=Walk(), features=position)
    assert moved.solver is myopic and moved.report.match == 1


def test_a_learned_model_is_tried_in_the_real_environment(corridor):
    env, demos = corridor
    agent = rg.Apprenticeship(env, iterations=3, explore_steps=1000).fit(demos)
    assert rg.evaluate(agent, env, 20).terminated.all() and agent.report.env_steps > 1000


def test_a_transition_table():
    env = gym.make("CliffWalking-v1")
    demos = rg.collect(lambda cell: 0 if cell == 36 else 2 if cell % 12 == 11 else 1, env, 1)
    assert rg.evaluate(rg.Apprenticeship(env).fit(demos), env, 1).mean_return == -13


def test_sb3_as_the_solver_and_as_the_judge(corridor, tmp_path):
    sb3 = pytest.importorskip("stable_baselines3")
    env, demos = corridor
    solver = rg.SB3Solver(sb3.PPO, steps=2048, lanes=4, n_steps=64, learning_rate=3e-3, n_epochs=4)
    agent = rg.Apprenticeship(env, model=Walk(), features=position, solver=solver, iterations=1).fit(demos)
    agent.save(tmp_path / "a.agent")
    loaded = rg.load_agent(tmp_path / "a.agent", model=Walk(), features=position, solver=solver)
    assert rg.evaluate(loaded, env, 20).terminated.all()
    assert solver.env_steps == 2048 < agent.report.env_steps  # loading trained nothing; the check took the rest

    lanes = sb3.common.vec_env.DummyVecEnv([lambda: sb3.common.monitor.Monitor(gym.make(CAR))] * 4)
    driver = make_agent("max-margin", gym.make(CAR)).fit(rg.scripted_demos(gym.make(CAR)))
    for policy in (driver, driver.mixed()):
        assert sb3.common.evaluation.evaluate_policy(policy, lanes, 4)[0] > -200


@pytest.mark.parametrize(
    "wrong", [{"method": "qp"}, {"solver": "sac"}, {"solver": int}, {"gamma": 1}, {"iterations": 0}, {"epsilon": -1}]
)
def test_wrong_options_are_named(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        rg.Apprenticeship(gym.make(CAR), **wrong)


@pytest.mark.parametrize(
    ("options", "said"), [({"max_memory": 0.01}, "GB"), ({"solver": "value_iteration", "lattice_size": 9}, "coarse")]
)
def test_a_lattice_that_cannot_serve_is_refused(options, said):
    env = gym.make(LANDER)
    with pytest.raises(ValueError, match=said):
        rg.Apprenticeship(env, **options).fit(rg.scripted_demos(env))


def test_value_iteration_is_not_challenged_once_it_has_proved_itself(pilot):
    solutions = pilot._learned.solutions
    assert solutions.task.winners[-2:] == [0, 0] and len(solutions.task.winners) < len(solutions.found) / 2
