import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.sb3 import learned_reward


def test_any_landing_is_free_and_the_shaping_changes_no_preference(monkeypatch):
    env = gym.make("RHIRLLunarLander-v0")
    agent = rg.RHIRL(env, rehearse=True, check=False).fit(rg.scripted_demos(env, seed=1))
    paying, start = rg.LearnedReward(env, agent), [[30, 20, 0, 0, 0]]
    flights = [*rg.collect(agent, env, starts=start), *rg.scripted_demos(env, style="free_fall", starts=start)]

    def paid(flight):
        ended = np.arange(len(flight)) == len(flight) - 1
        return paying.pay(flight.states, flight.actions, flight.observations[1:], ended)

    shaped = [paid(flight) for flight in flights]
    monkeypatch.setattr(learned_reward, "SHAPING", 0.0)
    plain = [paid(flight) for flight in flights]
    first, second = ((a - b) @ 0.99 ** np.arange(len(a)) for a, b in zip(shaped, plain, strict=True))
    assert all(flight.terminated for flight in flights) and [rewards[-1] for rewards in plain] == [0, 0]
    assert first == pytest.approx(second) and first > 1
