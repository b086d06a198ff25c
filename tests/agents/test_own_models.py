"""A user's own model may be approximate, may sample, and need not be thread-safe."""

import threading
import time

import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from benchmarks.toys import Puck, PuckEnv, SampledPuck, puck_demos
from rhirl_gym import threads

LANDER = "RHIRLLunarLander-v0"


def test_an_approximate_model_is_used_and_its_error_is_reported():
    env = gym.make("RHIRLMountainCar-v0")
    rough = gym.make("RHIRLMountainCar-v0", gravity=0.002, force=0.0015).unwrapped.model
    agent = rg.RHIRL(env, model=rough, practice_steps=60_000).fit(rg.scripted_demos(env))
    assert 0.05 < agent.report.model_error < 1 and "the model's error is" in str(agent.report)
    assert 5000 < agent.report.env_steps <= 60_000 and rg.evaluate(agent, env, 20).success_rate == 1


def test_the_environments_own_model_still_refuses():
    flights = list(rg.scripted_demos(gym.make(LANDER, gravity=-0.19)))
    with pytest.raises(ValueError, match="disagree with the model"):
        rg.RHIRL(gym.make(LANDER)).fit(flights)


def test_a_model_that_is_wrong_off_the_demonstrations_cannot_vouch_for_the_agent():
    class Walled(PuckEnv):
        def step(self, action):
            super().step(action)
            self.state[0] = min(self.state[0], 1.5)
            return self.state, 0.0, False, False, {}

    agent = rg.RHIRL(PuckEnv(), model=Puck()).fit(puck_demos())
    with pytest.warns(rg.PoorFitWarning, match="only 0%"):
        agent.transfer(gym.wrappers.TimeLimit(Walled(), 100), model=Puck())


def test_a_sampled_models_q_values_do_not_depend_on_the_batch():
    agent, states = rg.RHIRL(PuckEnv(), model=SampledPuck(), rehearse=False).fit(puck_demos()), puck_demos().states
    np.testing.assert_array_equal(agent.q_values(states), [agent.q_values(state) for state in states])


def test_a_model_and_features_are_called_by_one_thread_at_a_time(monkeypatch):
    callers = set()

    def alone(function):
        busy = threading.Lock()

        def guarded(*arguments):
            assert busy.acquire(blocking=False)
            callers.add(threading.get_ident())
            time.sleep(0.001)
            busy.release()
            return function(*arguments)

        return guarded

    model = Puck()
    model.step = alone(model.step)
    monkeypatch.setattr(threads, "WORTHWHILE", 0)
    monkeypatch.setattr(threads.numba.config, "NUMBA_NUM_THREADS", 4)
    agent = rg.RHIRL(PuckEnv(), 8, model=model, features=alone(np.sin))
    agent.weights = [1, 0, 0]
    assert agent.q_values(np.random.default_rng(0).random((40, 2))).shape == (40, 3) and len(callers) > 2


def test_very_many_actions_are_refused_before_the_memory_is_taken():
    class Dial:
        n_actions = 1000

        def step(self, states, actions):
            assert len(states) < 1_000_000
            return states * 0.9 + np.sin(actions)[:, None], np.zeros(len(states), bool)

    env = PuckEnv()
    env.action_space = gym.spaces.Discrete(1000)
    states = np.random.default_rng(0).random((61, 2))
    env.model, agent = Dial(), rg.RHIRL(env, model=Dial(), practice_steps=0)
    with pytest.raises(ValueError, match="the largest horizon that fits is 1"):
        agent.fit([rg.Episode(states, np.arange(60))])
