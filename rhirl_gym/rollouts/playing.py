"""Playing a policy from seeded starts, for scoring it or for collecting its episodes."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import gymnasium as gym
import numpy as np

from rhirl_gym import checks
from rhirl_gym.envs.config import step_limit
from rhirl_gym.envs.copies import private_copy
from rhirl_gym.envs.domain import Domain
from rhirl_gym.envs.lockstep import plain_domain, step_all
from rhirl_gym.envs.probing import forgets, near
from rhirl_gym.envs.wrapping import wrappers
from rhirl_gym.progress import Progress, silent
from rhirl_gym.rollouts.actors import Actor, Info, own
from rhirl_gym.rollouts.success import Referee
from rhirl_gym.spaces import checked_env, flattened

OWN_STEP_LIMIT = 1000
"""For an environment that has none."""
MOST_EPISODES = 1_000_000
_LANES = 16


class Playthrough:
    """Plays on construction, and then holds an entry for each of the E episodes.

    Episode i starts from `starts[i]`, or else from a seed that depends on `seed` and i alone. `steer` may change the
    actions [N, ...] before they are taken, given their infos. With `record`, `paths[i]` lists episode i's
    (observation, action) pairs. A verdict is None where nothing says whether the episode succeeded.
    """

    def __init__(
        self,
        policy: Any,
        env: gym.Env,
        episodes: int,
        seed: np.random.SeedSequence,
        *,
        max_steps: int | None = None,
        starts: Any = None,
        deterministic: bool = True,
        steer: Callable[[np.ndarray, Sequence[Info]], np.ndarray] = lambda actions, _: actions,
        record: bool = False,
        progress: Progress = silent,
    ) -> None:
        own_limit = step_limit(checked_env(env)) or OWN_STEP_LIMIT
        self.limit = own_limit if max_steps is None else checks.whole("max_steps", max_steps, 1)
        self._own_limit = max_steps is None
        self._chosen = None if starts is None else _checked_starts(starts)
        count = checks.whole("episodes", episodes if self._chosen is None else len(self._chosen), 1, MOST_EPISODES)
        self._seeds = seed.generate_state(count).tolist()
        self._policy, self._deterministic, self._steer, self._progress = policy, deterministic, steer, progress
        self.steps, self.obstacles = np.zeros((2, count), np.int64)
        self.terminated = np.zeros(count, bool)
        self.verdicts: list[bool | None] = [None] * count
        self._infos: dict[int, Info] = {}
        self.returns = np.zeros(count)
        self._record = record
        self.paths: dict[int, list[tuple[Any, Any]]] = defaultdict(list)
        self.starts: Any = [None] * count
        self.ends: Any = [None] * count
        model = plain_domain(env)
        if not (model and self._play_in_model(env, model, np.random.default_rng(seed))):
            with ExitStack() as stack:
                self._play_in_copies(env, stack)
        progress("playing", count, count)

    def _play_in_model(self, env: gym.Env, model: Domain, rng: np.random.Generator) -> bool:
        """Run every episode in lockstep, one kernel call a step. False if the policy cannot act on a batch."""
        if self._chosen is None:
            states = np.concatenate([model.starts(np.random.default_rng(seed), 1) for seed in self._seeds])
        else:
            states = np.array([model.checked_start(start) for start in self._chosen])
        self.actor = Actor(self._policy, env, states[0], self._deterministic)
        if not self.actor.batched:
            return False
        self.starts, self.ends = states.copy(), states.copy()
        running = np.arange(len(states))
        self.steps[:] = self.limit
        for step in range(1, self.limit + 1):
            states, rewards, terminated, obstacle = step_all(model, states, self._act(running, states), rng)
            self.obstacles[running] += obstacle
            self.returns[running] += rewards
            if terminated.any():
                done = running[terminated]
                self.steps[done], self.ends[done] = step, states[terminated]
                self.terminated[done] = True
                running, states = running[~terminated], states[~terminated]
                if not len(running):
                    break
                self._progress("playing", len(self.steps) - len(running), len(self.steps))
        self.ends[running] = states
        if model.has_goal:
            self.verdicts = self.terminated.tolist()
        return True

    def _play_in_copies(self, env: gym.Env, stack: ExitStack) -> None:
        """Run the episodes in a few private copies of any environment, which share each call of the policy."""
        free = [stack.enter_context(self._refereed_copy(env))]
        lanes = {0: self._begin(0, free.pop())}
        if not hasattr(self, "actor"):
            self.actor = Actor(self._policy, env, self.starts[0], self._deterministic)
        count, begun, width = len(self.steps), 1, 1
        if self.actor.batched and count > 1:  # what passes from one episode to the next needs them all in one copy
            with private_copy(env) as probe:
                width = _LANES if forgets(probe) else 1
        running: list[int] = []
        while lanes or begun < count:
            midway = self.actor.remembers and any(episode in lanes for episode in running)
            while begun < count and len(lanes) < width and not midway:
                lanes[begun] = self._begin(begun, free.pop() if free else stack.enter_context(self._refereed_copy(env)))
                begun += 1
            running = list(lanes)
            infos = [self._infos[episode] for episode in running]
            actions = self._act(running, [self.ends[episode] for episode in running], infos)
            for episode, action in zip(running, actions.tolist() if actions.ndim == 1 else actions.copy(), strict=True):
                if self._step(episode, lanes[episode], action):
                    free.append(lanes.pop(episode))
                    del self._infos[episode]
                    self._progress("playing", begun - len(lanes), count)

    def _refereed_copy(self, env: gym.Env) -> Referee:
        private = private_copy(env)
        for wrapper in () if self._own_limit else wrappers(private):
            if isinstance(wrapper, gym.wrappers.TimeLimit):
                wrapper._max_episode_steps = self.limit
        return Referee(private)

    def _begin(self, episode: int, lane: Referee) -> Referee:
        start: Any = None if self._chosen is None else self._chosen[episode]
        options = None if start is None else {"state": start.copy()}
        observation, self._infos[episode] = lane.reset(seed=self._seeds[episode], options=options)
        if start is not None and not any(_shows(seen, start) for seen in (observation, lane.bare.observation)):
            raise ValueError('starts= needs an environment that honours reset(options={"state": ...}); this does not')
        self.starts[episode] = self.ends[episode] = own(observation)
        return lane

    def _step(self, episode: int, lane: Referee, action: Any) -> bool:
        """Take one step, and say whether the episode is over."""
        observation, reward, terminated, truncated, info = lane.step(action)
        self.ends[episode], self._infos[episode] = own(observation), info
        self.steps[episode] += 1
        self.returns[episode] += float(reward)
        if np.isscalar(hit := info.get("obstacle")) and hit:
            self.obstacles[episode] += 1
        if over := terminated or truncated or self.steps[episode] == self.limit:
            self.terminated[episode], self.verdicts[episode] = terminated, lane.verdict(terminated, info)
        return bool(over)

    def _act(
        self, running: Sequence[int] | np.ndarray, observations: Sequence[Any] | np.ndarray, infos: Sequence[Info] = ()
    ) -> np.ndarray:
        actions = self._steer(self.actor(observations, infos, running), infos)
        if self._record:
            for episode, observation, action in zip(running, observations, actions, strict=True):
                self.paths[episode].append((observation, action))
        return actions


def _checked_starts(starts: Any) -> np.ndarray:
    with suppress(TypeError, ValueError):
        if (states := np.array(starts, ndmin=2)).ndim == 2 and states.size and states.dtype.kind in "iuf":
            return states
    raise ValueError(f"starts must be one state or a list of states, all numbers; got {starts!r}")


def _shows(observation: Any, state: np.ndarray) -> bool:
    with suppress(TypeError, ValueError):
        return (seen := flattened([observation])[0]).shape == state.shape and bool(near(seen, state).all())
    return False
