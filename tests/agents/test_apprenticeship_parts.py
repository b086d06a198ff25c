"""The apprentice's mathematics, each part against an independent answer."""

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

import rhirl_gym as rg
from rhirl_gym.learning.apprenticeship.matching import match, max_margin, projection, separate
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.planning.fitted import FittedValues
from rhirl_gym.planning.meshes import Lattice, Listing, outline
from rhirl_gym.planning.planner import Planner
from rhirl_gym.planning.sweeps import Backup
from rhirl_gym.planning.values import Problem, ValueIteration
from rhirl_gym.progress import silent
from rhirl_gym.rewards.features import FeatureSet
from rhirl_gym.rewards.linear import LinearReward

generators = st.integers(0, 2**31).map(np.random.default_rng)


@given(generators, st.integers(1, 8), st.integers(1, 5))
def test_max_margin_solves_the_papers_programme(rng, count, size):
    gaps = rng.normal(0.7, 1, (count, size))
    limits = [{"type": "ineq", "fun": lambda x: np.append(gaps @ x[1:] - x[0], 1 - x[1:] @ x[1:])}]
    primal = minimize(lambda x: -x[0], np.append(-5, np.zeros(size)), constraints=limits, tol=1e-10)
    mixture = max_margin(gaps, None)
    assert mixture.min() >= 0 and mixture.sum() == pytest.approx(1)
    assert np.linalg.norm(mixture @ gaps) == pytest.approx(primal.x[0], abs=1e-4)


@given(generators)
def test_projection_finds_the_nearest_point_of_its_segment(rng):
    gaps, mixture = rng.normal(size=(4, 3)), rng.dirichlet(np.ones(3))
    segment = np.linspace(mixture @ gaps[:-1], gaps[-1], 2001)
    nearest = np.linalg.norm(segment, axis=1).min()
    assert np.linalg.norm(projection(gaps, mixture) @ gaps) == pytest.approx(nearest, abs=1e-3)


@pytest.mark.parametrize("method", ["projection", "max_margin"])
@given(rng=generators)
def test_an_exact_solver_closes_on_an_expert_within_reach(method, rng):
    gaps = rng.normal(size=(30, 3))
    gaps -= gaps.mean(axis=0)
    found = match(lambda w: gaps[(gaps @ w).argmin()], gaps[0], method, lambda margin: margin <= 0.01, 200, rng, silent)
    assert (np.diff(found.margins) <= 1e-9).all()
    assert np.linalg.norm(found.mixture @ found.gaps) == found.margins[-1] <= 0.01


@given(generators, st.integers(1, 5))
def test_a_lattice_gives_every_state_as_a_mean_of_its_points(rng, size):
    lattice = Lattice([np.sort(rng.normal(size=rng.integers(1, 5))) for _ in range(size)])
    states = rng.normal(size=(20, size))
    corners, shares = lattice.locate(states)
    assert shares.min() >= 0 and np.allclose(shares.sum(axis=1), 1)
    inside = states.clip(lattice.states[0], lattice.states[-1])
    assert np.allclose((lattice.states[corners] * shares[..., None]).sum(axis=1), inside)


def test_a_lattice_keeps_discrete_variables_discrete():
    rng = np.random.default_rng(0)
    seen = np.c_[rng.random(500), rng.choice([-0.5, 0.25], 500), rng.integers(50, size=500), np.full(500, 7.0)]
    smooth, few, whole, constant = Lattice.around(outline(seen), 4 * [-0.5], [1, 1, 60, 9], 2000).axes
    assert (len(smooth), smooth[-1]) == (20, 1)
    assert (few.tolist(), whole.tolist(), constant.tolist()) == ([-0.5, 0.25], list(range(50)), [7])


@pytest.mark.parametrize("slip", [0, 0.3])
def test_value_iteration_is_the_planner_at_an_endless_horizon(slip):
    model = gym.make("RHIRLNavigation-v0", layout=rg.random_layout(7, 6, seed=1), slip=slip).unwrapped.model
    dynamics, reward = Dynamics(model), LinearReward(model.feature_sets()["default"], True)
    solver = ValueIteration(Problem(dynamics, reward, 0.9), Listing(dynamics.states), 1)
    planner = Planner(dynamics, reward, 400, Backup(np.inf, 0.9, "absorb"))
    for weights in np.random.default_rng(0).normal(size=(5, 7)):
        q = solver.q_values(dynamics.states, weights, solver.solve(weights))
        assert np.allclose(q, planner.q_values(dynamics.states, weights), atol=1e-8)


def test_fitted_values_are_exact_where_the_true_ones_are_quadratic():
    class Halving:
        n_actions = 1

        def step(self, states, actions):
            return states / 2, np.zeros(len(states), bool)

    states, weights = np.linspace(-1, 1, 9)[:, None], np.ones(1)
    fitted = FittedValues(Problem(Dynamics(Halving()), LinearReward(FeatureSet(np.square, ("x^2",))), 0.8), states)
    assert np.allclose(fitted.q_values(states, weights, fitted.solve(weights, 0)), states**2 / 4 / (1 - 0.8 / 4))


def test_the_slides_margin_is_the_least_over_episodes_and_policies():
    answers = iter([np.array([[1.0, 0], [2, 0]]), np.array([[3.0, 3], [3, 3]])])
    directions, margins = separate(lambda _: next(answers), np.array([[0, 1.0], [0, 5]]), 0.01, 9, silent)
    assert directions[1:] == pytest.approx(np.array([[0, 1], [0.5**0.5] * 2]))
    assert margins == pytest.approx([1, 0.5**0.5, 0.5**0.5])  # and it stops, since nothing changed


def test_the_slides_variant_acts_by_its_last_policy(tmp_path):
    env = gym.make("RHIRLNavigation-v0")
    agent = rg.Apprenticeship(env, "per_trajectory", seed=2).fit(rg.scripted_demos(env, seed=2))
    agent.save(tmp_path / "slide.agent")
    assert rg.load_agent(tmp_path / "slide.agent").chosen == len(agent.margins) - 1 > 1
    assert agent.mixture[-1] == 1 and rg.evaluate(agent, env, 20).success_rate == 1


def test_the_end_of_a_long_drive_counts_as_much_as_its_beginning():
    env = gym.make("RHIRLHighway-v0")
    (middle,) = rg.scripted_demos(env, style="middle_lane")
    (right,) = rg.scripted_demos(env, style="right_lane_nice", starts=middle.observations[600:601])
    drive = rg.Episode(
        np.vstack([middle.states[:600], right.observations[:601]]), [*middle.actions[:600], *right.actions[:600]]
    )
    agent = rg.Apprenticeship(env, solver=lambda task, weights: lambda states: np.zeros(len(states), int), iterations=1)
    with pytest.warns(rg.PoorFitWarning):
        expert = dict(zip(agent.feature_names, agent.fit([drive]).history.expert, strict=True))
    assert expert["middle lane"] == pytest.approx((1 - 0.99**100) / 2, abs=0.04)
