"""Copies, models and configs stand for the world that the user gave, with its wrappers and edits by hand."""

import queue
import threading

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from hypothesis import given, settings
from hypothesis import strategies as st

import rhirl_gym as rg
from rhirl_gym.envs import ENV_IDS
from rhirl_gym.envs.config import EnvConfig
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.envs.offered import model_of, table_of
from rhirl_gym.spaces import flattened

CAR, LAKE = "RHIRLMountainCar-v0", "FrozenLake-v1"


class Reversed(gym.Wrapper):
    def step(self, action):
        return self.env.step(self.action_space.n - 1 - action)


class Twice(gym.Wrapper):
    def step(self, action):
        outcome = self.env.step(action)
        return outcome if outcome[2] or outcome[3] else self.env.step(action)


class Counting(gym.Wrapper):
    steps = 0

    def step(self, action):
        self.steps += 1
        return self.env.step(action)


class Levels(gym.Wrapper):
    """Pays more in each episode than in the one before."""

    level = 0

    def reset(self, **kwargs):
        self.level += 1
        return self.env.reset(**kwargs)

    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation, reward + self.level, *rest


def patched(env):
    step = env.unwrapped.step
    env.unwrapped.step = lambda action: step(env.action_space.n - 1 - action)
    return env


def locked(env):
    env.unwrapped.lock, env.unwrapped.inbox = threading.Lock(), queue.Queue()
    return env


def peeking(env):
    """Its function reads the environment, as is usual with MiniGrid."""
    return wrappers.TransformReward(env, lambda reward: reward + env.unwrapped.np_random.random())


def edited(env_id, **attributes):
    try:
        env = gym.make(env_id, max_episode_steps=25)
    except gym.error.DependencyNotInstalled:
        pytest.skip(f"{env_id} is not installed")
    vars(env.unwrapped).update(attributes)
    return env


class Hashing:
    """Acts on every digit of an observation, so that the least difference grows."""

    def __init__(self, env):
        self.n_actions, self.rank = env.action_space.n, np.ndim(env.observation_space.sample())

    def __call__(self, observation):
        return int(np.abs(flattened([observation])).sum() * 9973) % self.n_actions

    def predict(self, observation):
        single = np.ndim(observation) == self.rank
        return self(observation) if single else np.array([self(row) for row in observation]), None


def by_hand(policy, env, episodes, seed):
    for start in np.random.SeedSequence([seed, 0xE7A1]).generate_state(episodes).tolist():
        (observation, _), rewards, over = env.reset(seed=start), [], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            rewards.append(reward)
            over = terminated or truncated
        yield [len(rewards), sum(rewards), terminated, *flattened([observation])[0]]


WORLDS = [
    ("CartPole-v1", {"length": 2.0, "force_mag": 3.0}),
    ("MountainCar-v0", {"force": 0.0}),
    ("Acrobot-v1", {"LINK_MASS_1": 3.0}),
    ("LunarLander-v3", {"gravity": -3.0, "enable_wind": True}),
    (LAKE, {"initial_state_distrib": np.eye(16)[9]}),
    ("Taxi-v4", {}),
    ("Blackjack-v1", {"sab": False, "natural": True}),
    (CAR, {"model": gym.make(CAR, force=0.002).unwrapped.model}),
]
LAYERS = [
    Reversed,
    Twice,
    Levels,
    patched,
    locked,
    peeking,
    wrappers.NormalizeReward,
    lambda env: wrappers.StickyAction(env, 0.3),
    lambda env: wrappers.TimeLimit(env, 9),
]


@pytest.mark.parametrize(("env_id", "attributes"), WORLDS)
@settings(max_examples=12)
@given(
    layers=st.lists(st.sampled_from(LAYERS), max_size=3, unique=True),
    flags=st.tuples(st.booleans(), st.booleans(), st.booleans()),
    seed=st.integers(0, 99),
)
def test_evaluate_equals_stepping_the_users_instance(env_id, attributes, layers, flags, seed):
    edit, used, batched = flags
    env = edited(env_id, **attributes if edit else {})
    for layer in layers:
        env = layer(env)
    policy = Hashing(env)
    if used:
        list(by_hand(policy, env, 1, seed + 1))
    result = rg.evaluate(policy if batched else policy.__call__, env, 3, seed)
    got = np.column_stack([result.steps, result.returns, result.terminated, flattened(result.ends)])
    np.testing.assert_allclose(got, list(by_hand(policy, env, 3, seed)), rtol=1e-6)


@pytest.mark.parametrize(("env_id", "attributes"), WORLDS)
@settings(max_examples=6)
@given(layer=st.sampled_from([Reversed, Twice, Counting, patched, locked]), edit=st.booleans(), used=st.booleans())
def test_a_config_rebuilds_the_same_world_or_is_none(env_id, attributes, layer, edit, used):
    env = layer(edited(env_id, **attributes if edit else {}))
    policy = Hashing(env)
    if used:
        list(by_hand(policy, env, 2, 1))
    config = EnvConfig.of(env)
    if layer in (Counting, locked) and not edit:
        assert config == EnvConfig.of(edited(env_id)) is not None
    if config is not None:
        assert list(by_hand(policy, config.make(), 3, 0)) == list(by_hand(policy, env, 3, 0))


def test_edits_that_the_constructor_takes_become_settings():
    lake = gym.make(LAKE, map_name=None)
    assert EnvConfig.of(lake).make().unwrapped.P == lake.unwrapped.P
    assert EnvConfig.of(edited("MountainCar-v0", goal_position=0.3)) is None  # although no short walk gets there
    assert EnvConfig.of(edited("LunarLander-v3", gravity=-3.0)).settings["gravity"] == -3


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize(
    ("part", "name", "value"),
    [("world", "gravity", (0, -3)), ("world", "warmStarting", False), ("fd_edge", "friction", 0)],
)
def test_what_is_set_inside_the_engine_counts(part, name, value, used):
    walker, rest = edited("BipedalWalker-v3"), lambda _: np.zeros(4)
    before = rg.evaluate(rest, walker, 1).ends[0]
    if used:
        walker.reset(seed=1)
    setattr(getattr(walker.unwrapped, part), name, value)
    assert EnvConfig.of(walker) is None
    after = rg.evaluate(rest, walker, 1).ends[0]
    assert not np.allclose(before, after)
    np.testing.assert_allclose(after, next(by_hand(rest, walker, 1, 0))[3:])


def test_bodies_that_the_constructor_made_keep_their_edits_and_others_are_refused():
    box2d = pytest.importorskip("Box2D")

    class Drop(gym.Env, gym.utils.EzPickle):
        observation_space, action_space = gym.spaces.Box(-99, 99, (1,), float), gym.spaces.Discrete(1)

        def __init__(self):
            gym.utils.EzPickle.__init__(self)
            self.world = box2d.b2World()
            self.world.CreateStaticBody(shapes=box2d.b2PolygonShape(box=(9, 1)))
            self.ball = self.world.CreateDynamicBody()
            self.ball.CreateCircleFixture(radius=1, density=1)

        def reset(self, *, seed=None, options=None):
            self.ball.position, self.ball.linearVelocity = (0, 5), (0, 0)
            return np.array([5.0]), {}

        def step(self, action):
            self.world.Step(0.05, 6, 2)
            return np.array([self.ball.position.y]), 0.0, False, False, {}

    env = Drop()
    env.world.bodies[0].fixtures[0].restitution, env.world.bodies[0].position = 0.9, (0, -1)
    env.ball.linearDamping, env.ball.fixtures[0].shape.radius = 0.3, 0.5
    env.reset()
    end = rg.evaluate(lambda _: 0, env, 1, max_steps=30).ends[0]
    assert end == [env.step(0)[0] for _ in range(30)][-1] != rg.evaluate(lambda _: 0, Drop(), 1, max_steps=30).ends[0]
    env.world.CreateStaticBody()
    with pytest.raises(ValueError, match="added to its Box2D world"):
        rg.evaluate(lambda _: 0, env, 1)


def test_an_agent_on_a_random_map_acts_the_same_when_loaded(tmp_path):
    lake = gym.make(LAKE, map_name=None)
    agent = rg.RHIRL(lake, seed=0, rehearse=False).fit(rg.collect(lambda cell: 1 + cell % 2, lake, 3))
    agent.save(tmp_path / "lake.agent")
    np.testing.assert_array_equal(
        *(a.predict(np.arange(64))[0] for a in (agent, rg.load_agent(tmp_path / "lake.agent")))
    )


@pytest.mark.parametrize(("env_id", "lookup"), [(CAR, model_of), ("RHIRLNavigation-v0", model_of), (LAKE, table_of)])
def test_a_model_is_offered_while_the_wrapped_environment_obeys_it(env_id, lookup):
    for layer in Counting, Levels, locked, peeking:
        assert lookup(layer(gym.make(env_id))) is not None
    for layer in Reversed, Twice, patched, lambda env: wrappers.StickyAction(env, 0.1):
        assert lookup(layer(gym.make(env_id))) is None
    assert lookup(wrappers.FrameStackObservation(gym.make(env_id), 2)) is None


def test_an_engines_model_is_not_ours():
    assert model_of(edited("CartPole-v1", model=object())) is None


class Recording(wrappers.RecordVideo):
    """Gymnasium's recorder, without the encoder that its constructor asks for."""

    def __init__(self, env):
        gym.Wrapper.__init__(self, env)


@pytest.mark.parametrize("mode", ["human", "rgb_array_list", Recording, wrappers.HumanRendering])
def test_copies_neither_render_nor_write(mode, tmp_path, monkeypatch):
    for env_id in CAR, "CartPole-v1":
        env = gym.make(env_id, render_mode=mode if isinstance(mode, str) else "rgb_array")
        env = Counting(env if isinstance(mode, str) else mode(env))
        monkeypatch.setattr(type(env.unwrapped), "render", lambda _: pytest.fail("a copy rendered"))
        assert rg.evaluate(lambda _: 0, env, 2, max_steps=3).steps.tolist() == [3, 3]
    with open(tmp_path / "log", "w") as env.log:
        print("a copy's line", file=private_copy(env).log, flush=True)
    assert not (tmp_path / "log").read_text()


def test_what_cannot_be_copied_is_refused_by_name():
    for env in edited("CartPole-v1"), Counting(edited("CartPole-v1")), edited("LunarLander-v3"):
        (env if isinstance(env, Counting) else env.unwrapped).winds = (wind for wind in range(9))
        with pytest.raises(ValueError, match="cannot be copied, because of its attribute winds"):
            rg.evaluate(lambda _: 0, env)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_gymnasium_can_play_a_domain(env_id, monkeypatch):
    import pygame

    monkeypatch.setattr("matplotlib.use", lambda _: None)  # importing `play` would switch every later plot to Tk
    from gymnasium.utils.play import play

    env, taken = gym.make(env_id, render_mode="rgb_array"), []
    events = iter([[], [pygame.Event(pygame.KEYDOWN, key=pygame.K_RIGHT)], [pygame.Event(pygame.QUIT)]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(events))
    scene = env.unwrapped.model.scene()
    play(env, fps=1000, callback=lambda *step: taken.append(step[2]), wait_on_player=scene.idle is None)
    assert taken == [scene.idle, scene.keys["right", "d"]][scene.idle is None :]
