"""Adversarial imitation: PPO is paid by a discriminator that tells its steps from those shown. This imports torch."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper
from torch import Tensor, nn
from torch.nn.functional import one_hot, softplus

from rhirl_gym.arrays import Arrays, spread_of
from rhirl_gym.models.arrays import Transitions
from rhirl_gym.progress import Progress
from rhirl_gym.sb3.lanes import unit_box, vector_env
from rhirl_gym.spaces import Spaces

GAMMA, LANES, ROUND_STEPS = 0.95, 32, 2048
UPDATES, BATCH = 16, 256
"""The discriminator's, in each round."""
SMOOTHING = 0.1
"""The weight of its gradient penalty (Mescheder et al., 2018), without which a few demonstrations are memorised."""
_PPO: dict[str, Any] = {
    "batch_size": 256,
    "n_epochs": 8,
    "gae_lambda": 0.9,
    "learning_rate": LinearSchedule(2e-3, 2e-4, 1.0),
}


class Inputs(BaseFeaturesExtractor):
    """States [N, D] as networks see them: standardised or, if they are discrete, one-hot."""

    frame: Tensor

    def __init__(self, space: gym.Space, spaces: Spaces, frame: np.ndarray) -> None:
        super().__init__(space, spaces.n_states or spaces.size)
        self._n_states = spaces.n_states
        self.register_buffer("frame", torch.as_tensor(frame, dtype=torch.float32))

    def forward(self, states: Tensor) -> Tensor:
        if self._n_states:
            return one_hot(states[:, 0].long(), self._n_states).float()
        return ((states - self.frame[0]) / self.frame[1]).clamp(-10, 10)


class Rivals(nn.Module):
    """A policy and its discriminator. Actions are indices [N], or rows [N, K] that span -1 to 1.

    GAIL's discriminator is one network of the state and the action. If `shaped` it is AIRL's, whose logit is
    reward(s') + gamma potential(s') - potential(s) - log policy(a | s).
    """

    def __init__(self, spaces: Spaces, shaped: bool, frame: np.ndarray, policy: ActorCriticPolicy | None = None):
        super().__init__()
        self.spaces, self.shaped = spaces, shaped
        self.policy = policy or ActorCriticPolicy(*_spaces(spaces), lambda _: 0.0, **_policy_keywords(spaces, frame))
        size = self.policy.features_dim
        width = size if shaped else size + (spaces.ranges.size if spaces.ranges else spaces.n_actions)
        self.judges = nn.ModuleList(nn.Sequential(*create_mlp(width, 1, [64, 64], nn.Tanh)) for _ in range(1 + shaped))

    def seen(self, steps: Transitions) -> tuple[Tensor, Tensor]:
        """The discriminator's inputs [N, F], and what is taken from its logit [N]."""
        states, actions, next_states = (torch.as_tensor(column, dtype=torch.float32) for column in steps[:3])
        inputs = self.policy.features_extractor
        if not self.shaped:
            taken = actions if self.spaces.ranges else one_hot(actions.long(), self.spaces.n_actions)
            return torch.hstack([inputs(states), taken]), torch.zeros(len(states))
        with torch.no_grad():
            log_policy = self.policy.get_distribution(states).log_prob(actions)
        return torch.hstack([inputs(states), inputs(next_states)]), log_policy

    def scores(self, inputs: Tensor) -> Tensor:
        if not self.shaped:
            return self.judges[0](inputs)[:, 0]
        (reward, potential), (before, after) = self.judges, inputs.chunk(2, dim=1)
        return (reward(after) + GAMMA * potential(after) - potential(before))[:, 0]

    @torch.no_grad()
    def reward(self, states: np.ndarray) -> np.ndarray:
        """AIRL's, for arriving in states [N, D]."""
        return self.judges[0](self.policy.features_extractor(torch.as_tensor(states).float()))[:, 0].numpy()

    @torch.no_grad()
    def distribution(self, states: np.ndarray) -> Any:
        return self.policy.get_distribution(torch.as_tensor(states).float()).distribution

    def arrays(self) -> Arrays:
        return {name: tensor.numpy().copy() for name, tensor in self.state_dict().items()}

    @classmethod
    def restored(cls, spaces: Spaces, shaped: bool, arrays: Arrays) -> "Rivals":
        with torch.random.fork_rng():
            rivals = cls(spaces, shaped, np.ones((2, spaces.size)))
        try:
            rivals.load_state_dict({name: torch.as_tensor(array) for name, array in arrays.items()})
        except RuntimeError as error:
            raise ValueError("its networks do not fit this environment") from error
        return rivals


def train(
    env: gym.Env, shown: Transitions, shaped: bool, steps: int, seed: int, progress: Progress
) -> tuple[Rivals, int]:
    """Take at most `steps` steps, of at least one round, in private copies of `env`. Also return how many it took."""
    spaces, rounds = Spaces.of(env), steps // ROUND_STEPS
    with closing(_Unpaid(vector_env(env, LANES, seed), spaces)) as lanes:
        lanes.seed(seed)
        spread = np.maximum(spread_of(shown.states), 0.5 * lanes.reset().std(axis=0))
        frame = np.array([shown.states.mean(axis=0), spread])
        network = _policy_keywords(spaces, frame)
        model = PPO(
            "MlpPolicy",
            lanes,
            n_steps=ROUND_STEPS // LANES,
            gamma=GAMMA,
            policy_kwargs=network,
            seed=seed,
            device="cpu",
            **_PPO,
        )
        model.set_logger(Logger(None, []))
        rivals = Rivals(spaces, shaped, frame, model.policy)
        model.learn(
            rounds * ROUND_STEPS,
            _Referee(rivals, shown, lanes, lambda done: progress("imitating", done, rounds * ROUND_STEPS)),
        )
    return rivals, model.num_timesteps


class _Unpaid(VecEnvWrapper):
    """Gives states [N, D], logs each step, and passes on none of the environment's reward."""

    def __init__(self, lanes: Any, spaces: Spaces) -> None:
        super().__init__(lanes, *_spaces(spaces))
        self.log: list[Transitions] = []

    def reset(self) -> np.ndarray:
        self._states = np.array(self.venv.reset(), np.float32).reshape(self.num_envs, -1)
        return self._states

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions.copy()
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        seen, _, over, infos = self.venv.step_wait()
        before, self._states = self._states, np.array(seen, np.float32).reshape(self.num_envs, -1)
        arrived, terminated = self._states.copy(), over.copy()
        for lane in np.flatnonzero(over):
            arrived[lane], terminated[lane] = (
                infos[lane]["terminal_observation"],
                not infos[lane]["TimeLimit.truncated"],
            )
            infos[lane]["terminal_observation"] = arrived[lane]
        self.log.append(Transitions(before, self._actions, arrived, terminated))
        return self._states, np.zeros(self.num_envs, np.float32), over, infos


class _Referee(BaseCallback):
    """After each round of steps, trains the discriminator on them and then pays for them."""

    def __init__(self, rivals: Rivals, shown: Transitions, lanes: _Unpaid, report: Callable[[int], None]) -> None:
        super().__init__()
        self._rivals, self._shown, self._lanes, self._report = rivals, shown, lanes, report
        self._optimiser = torch.optim.Adam(rivals.judges.parameters(), 1e-3)

    def _on_step(self) -> bool:
        return True

    def _on_rollout_end(self) -> None:
        rivals, taken, buffer = self._rivals, Transitions.joined(self._lanes.log), self.locals["rollout_buffer"]
        self._lanes.log.clear()
        sample = torch.randint(len(self._shown.actions), (ROUND_STEPS,)).numpy()
        shown, own = rivals.seen(Transitions(*(column[sample] for column in self._shown))), rivals.seen(taken)
        inputs, offsets = (torch.cat(pair) for pair in zip(shown, own, strict=True))
        for rows in torch.randint(2 * ROUND_STEPS, (UPDATES, 2 * BATCH)):
            batch = inputs[rows].requires_grad_()
            logits = rivals.scores(batch) - offsets[rows]
            (slopes,) = torch.autograd.grad(logits.sum(), batch, create_graph=True)
            loss = softplus(torch.where(rows < ROUND_STEPS, -logits, logits)) + SMOOTHING * slopes.square().sum(dim=1)
            self._optimiser.zero_grad()
            loss.mean().backward()
            self._optimiser.step()
        with torch.no_grad():
            logits = rivals.scores(own[0]) - own[1]
            rewards = (logits if rivals.shaped else softplus(logits)).numpy()
        # An ending absorbs, so that neither reward's sign decides whether episodes should end.
        buffer.rewards += np.where(taken.terminated, rewards, rewards * (1 - GAMMA)).reshape(buffer.rewards.shape)
        buffer.compute_returns_and_advantage(self.locals["values"], self.locals["dones"])
        self._report(self.num_timesteps)


def _spaces(spaces: Spaces) -> tuple[gym.Space, gym.Space]:
    actions = unit_box(spaces.ranges) if spaces.ranges else gym.spaces.Discrete(spaces.n_actions)
    return gym.spaces.Box(-np.inf, np.inf, (spaces.size,)), actions


def _policy_keywords(spaces: Spaces, frame: np.ndarray) -> dict[str, Any]:
    inputs = {"spaces": spaces, "frame": frame}
    return {"features_extractor_class": Inputs, "features_extractor_kwargs": inputs, "log_std_init": -0.5}
