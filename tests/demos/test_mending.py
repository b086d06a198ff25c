import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.toys import GustyPuck, Puck
from rhirl_gym import Demos, Episode, scripted_demos
from rhirl_gym.demos.mending import mend
from rhirl_gym.models.dynamics import Dynamics


class RoughPuck:
    """As a learned model might be: it drifts, and underrates the push."""

    n_actions = 3

    def step(self, states, actions):
        speed = np.clip(0.85 * states[:, 1] + 0.04 * (actions - 1) + 0.02 * np.sin(states[:, 0]), -0.3, 0.3)
        position = states[:, 0] + speed
        return np.column_stack([position, speed]), position >= 2


def pushes(model, seed, extra=0, episodes=4):
    """Wandering walks to the goal, logged rightly but for `extra` steps beyond it."""
    rng, dynamics, found = np.random.default_rng(seed), Dynamics(model), []
    for _ in range(episodes):
        states, actions = [np.array([-2.0, 0])], []
        while sum(state[0] >= 2 for state in states) <= extra:
            actions.append(rng.choice(3, p=[0.2, 0.2, 0.6]))
            states.append(dynamics.step(states[-1][None], np.array(actions[-1:]), rng)[0][0])
        found.append(Episode(states, actions, terminated=not extra))
    return Demos(found)


def logged_late(demos):
    return Demos(Episode(e.observations[1:], e.actions, e.terminated) for e in demos)


def without_first_step(demos):
    return Demos(Episode(e.observations[1:], e.actions[1:], e.terminated) for e in demos)


CASES = [(Puck(), Puck(), True), (GustyPuck(), GustyPuck(), True), (Puck(), RoughPuck(), False)]


@given(st.sampled_from(CASES), st.integers(0, 10**6))
def test_late_states_are_realigned_and_clean_ones_left_alone(case, seed):
    world, model, exact = case
    demos = pushes(world, seed)
    mended, notes = mend(demos, Dynamics(model), exact)
    assert mended is demos and notes == []
    mended, notes = mend(logged_late(demos), Dynamics(model), exact)
    assert mended == without_first_step(demos) and len(notes) == 1 and "4 episodes" in notes[0]


@pytest.mark.parametrize(("env_id", "settings"), [("RHIRLLunarLander-v0", {}), ("RHIRLNavigation-v0", {"slip": 0.2})])
def test_the_domains(env_id, settings):
    env = gym.make(env_id, **settings)
    demos, dynamics = scripted_demos(env, 3, noise=0.1), Dynamics(env.unwrapped.model)
    assert mend(demos, dynamics) == (demos, [])
    assert mend(logged_late(demos), dynamics)[0] == without_first_step(demos)


def test_only_the_late_episodes_of_a_merged_file_are_realigned():
    demos = pushes(Puck(), 0)
    mended, _ = mend(Demos([*demos[:3], *logged_late(demos[3:])]), Dynamics(Puck()))
    assert list(mended) == [*demos[:3], *without_first_step(demos[3:])]


def test_weak_evidence_is_named_and_changes_nothing():
    states, actions = [np.zeros((1, 2))], [2, 2, 2, 0, 0, 0, 2, 2]  # two changes of action
    for action in actions:
        states.append(Puck().step(states[-1], np.array([action]))[0])
    demos = logged_late([Episode(np.vstack(states), actions)])
    mended, (note,) = mend(demos, Dynamics(Puck()))
    assert mended is demos and "too weak" in note


@pytest.mark.parametrize(("model", "exact"), [(Puck(), True), (RoughPuck(), False)])
def test_rows_past_the_ending_are_cut(model, exact):
    demos = pushes(Puck(), 1, extra=5)
    mended, notes = mend(demos, Dynamics(model), exact)
    assert all(episode.terminated for episode in mended) and "past the ending" in notes[-1]
    assert all(abs(len(long) - 5 - len(cut)) <= (not exact) for long, cut in zip(demos, mended, strict=True))


def test_an_inexact_model_need_not_know_what_lies_far_beyond_the_ending():
    class Shortsighted(RoughPuck):
        def step(self, states, actions):
            next_states, terminated = super().step(states, actions)
            far = states[:, 0] > 2.4
            return next_states - far[:, None], terminated & ~far

    mended, _ = mend(pushes(Puck(), 1, extra=12), Dynamics(Shortsighted()), exact=False)
    assert all(episode.terminated and 1.8 < episode.observations[-1, 0] < 2.3 for episode in mended)


def test_an_inexact_model_overrules_no_flag_and_no_time_limit():
    (long,) = pushes(Puck(), 1, extra=5, episodes=1)
    flagged = Demos([Episode(long.observations, long.actions, terminated=True)])
    assert mend(flagged, Dynamics(RoughPuck()), exact=False) == (flagged, [])
    assert mend(Demos([long]), Dynamics(RoughPuck()), exact=False, step_limit=len(long)) == (Demos([long]), [])


def test_episodes_logged_as_one_are_named():
    demos = pushes(Puck(), 0)
    joined = Demos([Episode(demos.states, demos.actions)])
    mended, notes = mend(joined, Dynamics(Puck()), step_limit=100)
    assert mended is joined and "episode 0 at step" in notes[0] and "limit of 100 steps" in notes[1]


def test_a_shared_buffer_is_named():
    demos = Demos(Episode(e.observations[[-1] * len(e)], e.actions) for e in pushes(Puck(), 0))
    with pytest.raises(ValueError, match="never changes"):
        mend(demos, Dynamics(Puck()))
