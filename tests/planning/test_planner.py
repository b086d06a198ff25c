import tracemalloc

import gymnasium as gym
import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rhirl_gym as rg
from benchmarks.oracle import oracle_for
from benchmarks.toys import GustyPuck, Puck, SampledPuck, puck_features
from rhirl_gym import threads
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.graph import expand
from rhirl_gym.planning.likelihood import Likelihood
from rhirl_gym.planning.nodes import Nodes
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.sweeps import ENDINGS, Backup, _exp
from rhirl_gym.rewards.features import MOST_UNROLLED, FeatureSet
from rhirl_gym.rewards.linear import LinearReward

PUCK_FEATURES = FeatureSet(puck_features, ("a", "b", "c"))


def domain(env_id, **settings):
    model = gym.make(env_id, **settings).unwrapped.model
    return model, model.feature_sets()["paper"]


def quadratic(size):
    """Up to a size, a quadratic is priced without listing its products."""
    mixing = np.random.default_rng(0).normal(size=(2, size + 1))
    features = FeatureSet(lambda states: np.sin(states @ mixing), tuple("abcdefghijk"[: size + 1]), coordinates=size)
    return features.quadratic(np.array([np.linspace(-0.3, 0.3, size), np.linspace(1, 2, size)]))


MAP = ["R..Y", ".B.G", "P..."]
CASES = {  # a model, its features, and states from which an ending is in sight
    "lander": (*domain("RHIRLLunarLander-v0"), [[84, 10.5, 1, -0.3, 0], [78, 11, 2, 0, 0], [5, 0, 0, 0, 0]]),
    "car": (*domain("RHIRLMountainCar-v0"), [[0.45, 0.026], [-1.19, -0.02], [0.45, 0.026]]),
    "grid": (*domain("RHIRLNavigation-v0", layout=MAP), [[0, 0], [1, 0], [1, 1]]),
    "slippery grid": (*domain("RHIRLNavigation-v0", layout=MAP, slip=0.3), [[0, 0], [1, 0], [3, 2]]),
    "own model": (Puck(), PUCK_FEATURES, [[1.7, 0.15], [0, 0], [1.99, 0]]),
    "a quadratic form": (Puck(), quadratic(2), [[1.7, 0.15], [0, 0], [1.99, 0]]),
    "a listed quadratic": (Puck(), quadratic(MOST_UNROLLED + 1), [[1.7, 0.15], [0, 0]]),
    "own outcomes": (GustyPuck(), PUCK_FEATURES, [[1.7, 0.15], [0, 0], [1.99, 0]]),
}


def central_differences(function, weights, step=1e-6):
    return [
        (function(weights + nudge) - function(weights - nudge)) / (2 * step) for nudge in step * np.eye(len(weights))
    ]


@pytest.mark.parametrize("case", CASES)
@settings(max_examples=15)
@given(
    seed=st.integers(0, 10**6),
    horizon=st.integers(1, 3),
    backup=st.builds(Backup, st.floats(0.1, 4), st.floats(0, 1), st.sampled_from(ENDINGS)),
)
def test_planner_agrees_with_algorithm_1_and_central_differences(case, seed, horizon, backup):
    model, features, states = CASES[case]
    rng, states = np.random.default_rng(seed), np.array(states, float)
    weights, actions = rng.normal(0, 0.5, len(features.names) + 1), rng.integers(model.n_actions, size=len(states))
    planner = Planner(Dynamics(model), LinearReward(features, pays_ending=True), horizon, backup)
    oracle = oracle_for(model, features, weights, *backup, pays_ending=True)
    expected_q = [oracle.q(tuple(state), horizon)[0] for state in states]
    np.testing.assert_allclose(planner.q_values(states, weights), expected_q, rtol=0, atol=1e-9)
    np.testing.assert_allclose(planner.search(states, weights[None]), expected_q, rtol=0, atol=1e-9)
    one_by_one = [planner.q_values(state[None], weights)[0] for state in states]
    np.testing.assert_array_equal(one_by_one, planner.q_values(states, weights))

    likelihood = Likelihood(planner, states, actions)
    (value, gradient), expected = likelihood(weights), oracle.log_likelihood(states, actions, horizon)
    np.testing.assert_allclose([value, *gradient], [expected[0], *expected[1]], rtol=0, atol=1e-9)
    np.testing.assert_allclose(gradient, central_differences(lambda w: likelihood(w)[0], weights), atol=1e-5)


@pytest.mark.parametrize("model", [Puck(), GustyPuck(), SampledPuck()], ids=lambda model: type(model).__name__)
def test_gradient_with_action_features_and_step_counts(model):
    reward = LinearReward(PUCK_FEATURES, True, lambda s, a: np.column_stack([a == 1, a * s[:, 1]]), ("idle", "power"))
    planner = Planner(Dynamics(model), reward, 3, Backup(2.0, 0.9, "absorb"))
    likelihood = Likelihood(planner, np.array(CASES["own model"][2]), np.array([2, 0, 1]))
    weights, counts = np.random.default_rng(0).normal(size=6), np.array([0.5, 2, 1])
    value, gradient = likelihood(weights, counts)
    assert value == pytest.approx(counts @ likelihood.log_probabilities(weights))
    np.testing.assert_allclose(gradient, central_differences(lambda w: likelihood(w, counts)[0], weights), atol=1e-6)


def test_sparse_sampling_approaches_the_exact_expectation():
    def q_values(dynamics):
        planner = Planner(dynamics, LinearReward(PUCK_FEATURES), 2, Backup(2.0, 1.0, "absorb"))
        return planner.q_values(np.array([[0.5, 0.1]]), np.array([3.0, 1, 1]))

    exact = q_values(Dynamics(GustyPuck()))
    few, many = (np.abs(q_values(Dynamics(SampledPuck(), samples)) - exact).max() for samples in (2, 2000))
    assert many < 0.01 < few


@pytest.mark.parametrize("case", ["lander", "a quadratic form"])
def test_groups_keep_their_own_weights(case):
    model, features, states = CASES[case]
    reward = LinearReward(features, True, lambda s, a: (a * s[:, 1])[:, None], ("power",))
    planner = Planner(Dynamics(model), reward, 3, Backup(1.0, 1.0, "absorb"))
    states, weights = np.array(states * 200, float), np.random.default_rng(0).normal(size=(2, reward.size))
    groups = np.arange(len(states)) // 7 % 2
    together = planner.search(states, weights, groups)
    for group in (0, 1):
        np.testing.assert_array_equal(
            together[groups == group], planner.q_values(states[groups == group], weights[group])
        )


@pytest.mark.parametrize("endings", ENDINGS)
def test_a_decision_that_leaves_its_last_level_unmerged_agrees_with_the_likelihood(endings):
    model, features, states = CASES["lander"]
    planner = Planner(Dynamics(model), LinearReward(features, True), 4, Backup(1.0, 0.9, endings))
    states, weights = np.array(states, float), np.random.default_rng(0).normal(size=13)
    merged = Likelihood(planner, states, np.zeros(3, int)).q_values(weights)
    np.testing.assert_array_equal(planner.q_values(states, weights), merged)


def test_a_grid_stays_the_size_of_its_map_at_any_horizon():
    graph = expand(Dynamics(domain("RHIRLNavigation-v0")[0]), np.zeros((1, 2)), 500)
    assert len(graph.states) == 900 and graph.terminated.sum() == 1


@given(
    st.lists(
        st.lists(st.tuples(st.sampled_from([0.0, -0.0, 1.0, 1e-300]), st.integers(0, 9), st.integers(0, 2)), min_size=1)
    )
)
def test_nodes_number_arrivals_as_a_dict_would(batches):
    nodes, known = Nodes(2, 1), {}
    for batch in batches:
        rows = np.array(batch)
        numbers = nodes.add(rows[:, :2].copy(), rows[:, 2].astype(np.int32))
        assert numbers.tolist() == [known.setdefault(row, len(known)) for row in batch]


@pytest.mark.parametrize(("size", "beta"), [(1000, 5.0), (1, 1e6), (1000, 1e6)])
def test_extreme_weights_and_beta_stay_finite(size, beta):
    model, features, states = CASES["lander"]
    planner = Planner(Dynamics(model), LinearReward(features), 4, Backup(beta, 1.0, "absorb"))
    value, gradient = Likelihood(planner, np.array(states, float), np.array([0, 3, 4]))(size * (-1.0) ** np.arange(12))
    assert np.isfinite([value, *gradient]).all()


def test_threads_change_nothing(monkeypatch):
    env = gym.make("RHIRLLunarLander-v0")
    demos = rg.scripted_demos(env, 6)
    monkeypatch.setattr(threads, "WORTHWHILE", 0)
    weights = []
    for count in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", count)
        weights.append(rg.RHIRL.paper(env, 5, steps=2).fit(demos).weights)
    np.testing.assert_array_equal(*weights)


def test_too_long_a_horizon_is_refused_before_the_memory_is_taken():
    env = gym.make("RHIRLLunarLander-v0")
    demos = rg.scripted_demos(env)
    rg.RHIRL.paper(env, 1).fit(demos)
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"horizon 12 needs about .* GB.*largest horizon that fits is [78]"):
        rg.RHIRL(env, 12).fit(demos)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    with pytest.raises(ValueError, match="fits is 4"):
        rg.RHIRL(env, 6, max_memory=0.02).fit(demos)


class Broken(Puck):
    def __init__(self, result):
        self.step = lambda states, actions: result(states)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (object(), "n_actions and one of"),
        (Broken(lambda states: states), "must return next states and terminated"),
        (Broken(lambda states: (states[:, 0], states[:, 0] > 0)), r"next states \[3, 2\]"),
        (Broken(lambda states: (states * np.nan, states[:, 0] > 0)), "not finite"),
    ],
)
def test_a_faulty_model_is_named(model, message):
    with pytest.raises(ValueError, match=message):
        planner = Planner(Dynamics(model), LinearReward(PUCK_FEATURES), 2, Backup(1.0, 1.0, "absorb"))
        planner.q_values(np.ones((1, 2)), np.ones(3))


class Careless:
    """Counts up to an ending at 3. It overwrites its arguments, reuses its output, and cannot go past the ending."""

    n_actions = 2
    out = np.empty((100, 1))

    def step(self, states, actions):
        assert states.max() < 3
        moved = np.add(states, actions[:, None], out=self.out[: len(states)])
        states[:], actions[:] = -1, 0
        return moved, moved[:, 0] >= 3


@pytest.mark.parametrize("start", [-5.0, 0.0, 2.0])
def test_one_decision_asks_no_more_of_a_model_than_a_batch(start):
    planner = Planner(Dynamics(Careless()), LinearReward(FeatureSet(np.array, ("n",))), 3, Backup(1.0, 1.0, "stop"))
    batch = planner.q_values(np.full((2, 1), start), np.ones(1))
    for _ in range(2):
        np.testing.assert_array_equal(planner.q_values(np.full((1, 1), start), np.ones(1)), batch[:1])


@given(st.floats(-45, 0, exclude_min=True))
def test_the_sweeps_exponential_is_right_to_rounding(x):
    assert _exp(x) == pytest.approx(np.exp(x), rel=1e-14, abs=0)
    assert (_exp(0.0), _exp(x - 45), _exp(-np.inf)) == (1, 0, 0)
