import gymnasium as gym
import numpy as np
import pytest

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.spaces import Spaces
from rhirl_gym.ui.commands.opening import open_agent

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.env_util import make_vec_env  # noqa: E402
from stable_baselines3.common.vec_env import VecNormalize  # noqa: E402

from rhirl_gym.sb3.lanes import vector_env  # noqa: E402

CAR = "RHIRLMountainCar-v0"
STATES = np.random.default_rng(0).uniform([-1.2, -0.07], [0.5, 0.07], (200, 2))


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RHIRL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module")
def agent():
    env = gym.make(CAR)
    return rg.RHIRL(env).fit(scripted_demos(env))


def short(env_id=CAR, **settings):
    return gym.make(env_id, max_episode_steps=5, **settings)


def test_ppo_solves_the_car_from_the_learned_reward_alone(agent):
    blind = gym.make(CAR)
    blind.unwrapped.model.payoffs = type(blind.unwrapped.model.payoffs)(0, 0, 0)
    ppo = rg.train_sb3("ppo", rg.LearnedReward(blind, agent), steps=60_000)
    assert rg.evaluate(ppo, gym.make(CAR)).success_rate >= 0.9


def test_the_wrapper_pays_the_learned_reward(agent):
    raw, gauged = rg.LearnedReward(gym.make(CAR), agent, raw=True), rg.LearnedReward(gym.make(CAR), agent)
    check_env(gauged)
    raw.reset(seed=0)
    observation, reward, _, _, info = raw.step(2)
    assert reward == pytest.approx(agent.reward(observation)) and info["true_reward"] == -1
    paid = gauged.pay(STATES, np.zeros(200, int), STATES, np.zeros(200, bool))
    assert paid.max() < 0 and (np.diff(paid[agent.reward(STATES).argsort()]) >= 0).all()
    assert rg.evaluate(agent, gauged, 2).success_rate == 1


def test_where_the_agent_carries_on_every_step_earns():
    env = gym.make("RHIRLLunarLander-v0")
    hovering = rg.RHIRL(env).fit(scripted_demos(env, style="hover"))
    states = env.unwrapped.model.starts(np.random.default_rng(0), 50)
    ended = np.arange(50) < 5
    paid = rg.LearnedReward(env, hovering).pay(states, np.zeros(50, int), states, ended)
    assert (paid[~ended] > 0).all() and (paid[ended] == 0).all()


def test_the_wrapper_prices_observations_and_actions_with_parts():
    class Pricing:
        spaces = Spaces.of(Echo())

        def transition_reward(self, states, actions, next_states, terminated):
            return (self.spaces.batch(states)[0] == actions).sum(axis=1)

    paying = rg.LearnedReward(Echo(), Pricing(), raw=True)
    cue = np.array(paying.reset(seed=0)[0]["cue"])
    assert [paying.step(action)[1] for action in (cue, -1 - cue)] == [2, 0]


def test_the_wrapper_needs_a_reward_for_this_environment(agent):
    with pytest.raises(ValueError, match="learns a reward"):
        rg.LearnedReward(gym.make(CAR), rg.BehaviorCloning(gym.make(CAR)))
    with pytest.raises(ValueError, match="learned in an environment with"):
        rg.LearnedReward(gym.make("CartPole-v1"), agent)


def test_fast_lanes_step_as_the_environment_does(agent):
    env = rg.LearnedReward(short(), agent)
    lanes = vector_env(env, 3, seed=0)
    env.reset(options={"state": lanes.reset()[1]})
    for _ in range(5):
        _, rewards, over, infos = lanes.step(np.array([0, 2, 1]))
        observation, reward, _, truncated, _ = env.step(2)
        assert (rewards[1], over[1]) == (pytest.approx(reward), truncated)
    assert infos[1]["TimeLimit.truncated"] and (infos[1]["terminal_observation"] == observation).all()


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
def test_policies_are_kept_for_the_same_world_seed_and_recipe_only(algorithm, cache):
    def train(env=None, seed=0, steps=64):
        return rg.train_sb3(algorithm, env or short(), seed, steps=steps, lanes=16)

    first, again = train(), train()
    assert again.reused and (again.env_steps, again.cpu_seconds) == (first.env_steps, first.cpu_seconds)
    np.testing.assert_equal(again.arrays(), first.arrays())
    (kept,) = cache.iterdir()
    kept.write_bytes(kept.read_bytes()[:100])
    wrapped = gym.wrappers.TransformReward(short(), abs)
    others = train(), train(seed=1), train(steps=32), train(short(force=0.002)), train(wrapped), train(wrapped)
    assert not any(other.reused for other in others)
    np.testing.assert_equal(others[0].arrays(), first.arrays())


def test_a_world_edited_by_hand_is_trained_afresh():
    def reused(env):
        return rg.train_sb3("ppo", env, steps=16, lanes=2, n_steps=8, batch_size=16).reused

    longer = short("CartPole-v1")
    longer.unwrapped.length = 2.0
    assert [reused(env) for env in (short("CartPole-v1"), longer, short("CartPole-v1"))] == [False, False, True]


def test_a_grid_is_learned_cell_by_cell():
    env = gym.make("RHIRLNavigation-v0", layout=["..B.."], max_episode_steps=10)
    dqn = rg.train_sb3("dqn", env, steps=2400, lanes=8, learning_starts=200, batch_size=64, target_update_interval=100)
    assert rg.evaluate(dqn, env, starts=[[0, 0], [1, 0], [3, 0], [4, 0]]).steps.tolist() == [2, 1, 1, 2]


class Echo(gym.Env):
    """Pays for an action that repeats the cue, and raises for the one that its mask forbids."""

    observation_space = gym.spaces.Dict(cue=gym.spaces.Tuple([gym.spaces.Discrete(2, start=-1)] * 2))
    action_space = gym.spaces.MultiDiscrete([3, 2], start=[-1, -1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = tuple(self.np_random.integers(-1, 1, 2))
        return {"cue": self.cue}, {"action_mask": (np.array([1, 1, 0]), np.array([1, 1]))}

    def step(self, action):
        assert action in self.action_space and action[0] != 1
        return {"cue": self.cue}, float(tuple(action) == self.cue), True, False, {}


@pytest.mark.parametrize(
    ("algorithm", "recipe"),
    [("ppo", {"n_steps": 16, "batch_size": 64}), ("dqn", {"learning_starts": 100, "batch_size": 64, "n_steps": 1})],
)
def test_any_spaces_are_learned_within_their_mask(algorithm, recipe):
    policy = rg.train_sb3(algorithm, Echo(), steps=1500, lanes=8, learning_rate=0.01, **recipe)
    assert rg.evaluate(policy, Echo(), 20).mean_return == 1
    assert policy.predict({"cue": (0, 0)}, action_masks=np.arange(6) == 0)[0].tolist() == [-1, -1]


def test_a_comparison_says_what_sb3_was_given(monkeypatch):
    from rhirl_gym.sb3 import recipes

    monkeypatch.setitem(recipes._GENERAL, "dqn", recipes._DQN.but(steps=64))
    (row,) = rg.Comparison(short(), agents=["dqn"], episodes=2).run().rows
    assert (row["true_reward"], row["demos"], row["model_steps"]) == (True, 0, 0) and row["env_steps"] >= 64


@pytest.mark.parametrize("algorithm", ["PPO", "A2C", "DQN"])
def test_a_users_policy_acts_with_its_statistics(algorithm, tmp_path):
    lanes = VecNormalize(make_vec_env(lambda: gym.make(CAR), 2, seed=0))
    model = getattr(sb3, algorithm)("MlpPolicy", lanes, seed=0, **{"n_steps": 32} if algorithm == "PPO" else {})
    model.learn(64).save(tmp_path / "policy.zip")
    lanes.save(tmp_path / "stats.pkl")
    policy, env = open_agent(None, CAR, None, tmp_path / "policy.zip", tmp_path / "stats.pkl")
    expected, _ = model.predict(lanes.normalize_obs(STATES), deterministic=True)
    np.testing.assert_array_equal(policy.predict(STATES)[0], expected)
    with pytest.raises(ValueError, match="trained under VecNormalize"):
        rg.load_sb3(tmp_path / "policy.zip", env)


@pytest.mark.parametrize(("env_id", "doubts"), [(CAR, 0), ("CartPole-v1", 1)])
def test_a_policy_whose_rewards_alone_were_normalised_needs_no_statistics(env_id, doubts, tmp_path, recwarn):
    lanes = VecNormalize(make_vec_env(lambda: gym.make(env_id), 2, seed=0), norm_obs=False)
    model = sb3.PPO("MlpPolicy", lanes, seed=0, n_steps=32).learn(64)
    model.save(tmp_path / "policy.zip")
    np.testing.assert_array_equal(
        *(rg.evaluate(policy, short(env_id), 9).ends for policy in (model, rg.load_sb3(tmp_path / "policy.zip")))
    )
    assert sum("norm_obs=False" in str(warning.message) for warning in recwarn) == doubts


def test_a_policy_without_statistics_and_wrong_files(tmp_path):
    path = tmp_path / "policy.zip"
    model = sb3.DQN("MlpPolicy", gym.make(CAR), buffer_size=100, seed=0).learn(8)
    model.save(path)
    spread = np.random.default_rng(0).normal(0, 5, (200, 2))
    expected = model.predict(spread, deterministic=True)[0]
    assert len(set(expected)) > 1 and (rg.load_sb3(path).predict(spread)[0] == expected).all()
    with pytest.raises(ValueError, match="--sb3"):
        open_agent(path)
    with pytest.raises(ValueError, match="takes observations"):
        rg.load_sb3(path, gym.make("CartPole-v1"))
    with pytest.raises(ValueError, match=r"VecNormalize\.save"):
        rg.load_sb3(path, vecnormalize=path)
    path.write_text("no")
    with pytest.raises(ValueError, match=r"expected the \.zip"):
        rg.load_sb3(path)


def test_a_policy_for_another_number_of_states_is_refused(tmp_path):
    from stable_baselines3 import A2C

    A2C("MlpPolicy", gym.make("FrozenLake-v1")).save(tmp_path / "lake")
    with pytest.raises(ValueError, match=r"Discrete\(16\).*Discrete\(64\)"):
        rg.load_sb3(tmp_path / "lake", gym.make("FrozenLake8x8-v1"))


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_continuous_actions_are_trained_on_and_given_in_the_environments_terms(algorithm, tmp_path):
    import stable_baselines3 as sb3

    small = {"n_steps": 16, "batch_size": 16} if algorithm == "ppo" else {"learning_starts": 32, "buffer_size": 99}
    for env in (
        gym.make("RHIRLLunarLander-v0", continuous=True, max_episode_steps=9),
        gym.make("Pendulum-v1", max_episode_steps=9),
    ):
        trained = rg.train_sb3(algorithm, env, steps=64, lanes=2, cache=False, **small)
        seen = np.tile(env.reset(seed=0)[0], (200, 1))
        drawn, space = trained.predict(seen, deterministic=False)[0], env.action_space
        assert (
            all(action in space for action in drawn) and (np.ptp(drawn, axis=0) > 0.6 * (space.high - space.low)).all()
        )
    own = getattr(sb3, algorithm.upper())("MlpPolicy", env, **small)
    own.save(tmp_path / "own.zip")
    assert np.array_equal(
        rg.load_sb3(tmp_path / "own.zip", env).predict(seen)[0], own.predict(seen, deterministic=True)[0]
    )
    with pytest.raises(ValueError, match='continuous actions; use "sac" or "ppo"'):
        rg.train_sb3("dqn", env)
