import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from rhirl_gym.learning.constraints import firm_penalties
from rhirl_gym.planning.likelihood import Likelihood


def test_a_penalty_that_was_never_paid_grows_and_one_that_was_does_not():
    env = gym.make("RHIRLNavigation-v0", layout=["....G..", ".R..G..", ".R..G.B", "....G.."])
    demos = rg.scripted_demos(env, starts=[(0, 1), (0, 2), (0, 1), (0, 2)])
    agent = rg.RHIRL(env, 40, features="colours", gamma=0.99, rehearse=False, check=False).fit(demos)
    weights = np.array(
        [{"red": -3.0, "green": -1}.get(*pair) for pair in zip(agent.feature_names, agent.weights, strict=True)]
    )
    firm = firm_penalties(Likelihood(agent.planner, demos.states, demos.actions), weights, np.ones(5, bool))
    blue, red, green, yellow = firm[:4]
    assert red < -300 and -50 < green <= -1 and yellow == 0 and blue == weights[0]
