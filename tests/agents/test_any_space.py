"""Every learner takes observations and actions as they come, and keeps within an action mask."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import rhirl_gym as rg
from rhirl_gym.agents.catalog import make_agent

pytestmark = pytest.mark.filterwarnings("ignore::rhirl_gym.PoorFitWarning")

SEEN = {
    "dict": (
        spaces.Dict({"x": spaces.Box(0, 8, (1,), float), "lit": spaces.Discrete(2)}),
        lambda x: {"x": np.array([x], float), "lit": 1},
    ),
    "tuple": (spaces.Tuple([spaces.Discrete(9), spaces.MultiBinary(1)]), lambda x: (x, np.ones(1, np.int8))),
    "matrix": (spaces.Box(-8, 8, (2, 2), float), lambda x: np.array([[0, x], [0, 1]], float)),
    "offset": (spaces.Discrete(9, start=-4), lambda x: x - 4),
}
DONE = {
    "offset": (spaces.Discrete(3, start=-1), int, 1),
    "switches": (spaces.MultiBinary(2), lambda action: int(action[1]) - int(action[0]), np.array([0, 1])),
    "parts": (spaces.MultiDiscrete([3, 2]), lambda action: (action[0] - 1) * action[1], np.array([2, 1])),
}


class Corridor(gym.Env):
    """Walk right to cell 8. The first action is forbidden in cell 2."""

    def __init__(self, seen, done):
        (self.observation_space, self.show), (self.action_space, self.move, self.onward) = SEEN[seen], DONE[done]
        self.first = np.array(self.onward) * 0 + getattr(self.action_space, "start", 0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = int(self.np_random.integers(4))
        return self.show(self.x), self.info()

    def step(self, action):
        assert self.action_space.contains(np.asarray(action, self.action_space.dtype))
        assert self.x != 2 or "action_mask" not in self.info() or not np.array_equal(action, self.first)
        self.x = max(self.x + int(self.move(action)), 0)
        return self.show(self.x), 0.0, self.x == 8, False, self.info()

    def info(self):
        count = {spaces.Discrete: 3, spaces.MultiDiscrete: 6, spaces.MultiBinary: 4}[type(self.action_space)]
        mask = np.arange(count) >= (self.x == 2)
        if count == 4:  # four flags would mean two for each switch
            return {"is_success": self.x == 8}
        return {"is_success": self.x == 8, "action_mask": mask}


@pytest.mark.parametrize("name", ["rhirl", "apprenticeship", "intentions", "mlp"])
@pytest.mark.parametrize(
    ("seen", "done"), [("dict", "parts"), ("tuple", "offset"), ("matrix", "switches"), ("offset", "offset")]
)
def test_it_learns_saves_and_acts_in_the_environments_own_terms(name, seen, done, tmp_path):
    env = gym.wrappers.TimeLimit(Corridor(seen, done), 30)
    rg.collect(lambda _: env.unwrapped.onward, env, 4, noise=0.2).save(tmp_path / "walks.jsonl")
    demos, agent = rg.load_demos(tmp_path / "walks.jsonl"), make_agent(name, env)
    if name != "mlp":
        quick = {"iterations": 3} if name == "apprenticeship" else {"practice_steps": 5000}
        agent = type(agent)(env, explore_steps=500, **quick)
    agent.fit(demos).save(tmp_path / "a.agent")
    for player in agent, rg.load_agent(tmp_path / "a.agent"):
        assert rg.evaluate(player, env, 8).success_rate == 1
    assert np.isfinite(agent.log_likelihood(demos))


def test_blackjack_and_stacked_frames_need_no_wrapper():
    env = gym.make("Blackjack-v1")
    demos = rg.collect(lambda hand: int(hand[0] < 17), env, 100)
    agent = rg.RHIRL(env, explore_steps=2000, rehearse=False).fit(demos)
    assert [agent.predict((total, 10, 0))[0] for total in (12, 20)] == [1, 0]

    env = gym.wrappers.FrameStackObservation(gym.make("CartPole-v1", max_episode_steps=100), 2)
    demos = rg.collect(lambda frames: int(3 * frames[1, 2] + frames[1, 3] > 0), env, 2, noise=0.2)
    assert rg.evaluate(rg.RHIRL(env, explore_steps=2000).fit(demos), env, 10).mean_return == 100


def test_cloning_many_states_costs_what_the_data_does():
    env = Corridor("offset", "offset")
    env.observation_space = spaces.Discrete(10**6)
    agent = rg.BehaviorCloning(env, "logistic").fit([rg.Episode([5, 999_999, 7], [1, -1])] * 30)
    assert agent.predict([5, 999_999])[0].tolist() == [1, -1] and len(agent._arrays()["mean"]) == 2
