"""RHIRL with other settings: the longest horizon, and a neural reward."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.envs.offered import model_of
from rhirl_gym.planning.budget import MAX_HORIZON
from rhirl_gym.spaces import checked_env

if TYPE_CHECKING:
    import torch


class FullHorizonIRL(RHIRL):
    """Maximum-likelihood IRL (MLIRL; Babes et al., 2011): it looks ahead as far as an episode can last, so its reward
    describes the task and needs no shaping.

    The model must be finite. It takes RHIRL's keywords but `horizon`, with other defaults: a discount of 0.99, no
    rehearsal, and the features that the domain offers for a long horizon.
    """

    kind = "full-horizon"

    def __init__(self, env: gym.Env, **options: Any) -> None:
        if options.get("horizon", "full") != "full":
            raise ValueError("the full horizon is the environment's step limit; use RHIRL(env, horizon) for another")
        model = options.get("model") or model_of(checked_env(env))
        if options.get("features") is None and hasattr(model, "paper_settings"):
            options["features"] = model.paper_settings(MAX_HORIZON).features
        super().__init__(env, **{"horizon": "full", "gamma": 0.99, "rehearse": False, **options})


class NeuralRHIRL(RHIRL):
    """The reward is w . phi + network(phi), where phi is all that RHIRL's linear reward sees, action features too.

    The likelihood trains both terms together, and rehearsal then adjusts w. `weights` holds w, then the change to
    each of the network's parameters. It takes RHIRL's keywords, and:

    Args:
        network: A torch module from standardised features [N, F] to rewards [N] or [N, 1]. A copy of it is trained.
        hidden: The sizes of the default tanh network's layers.
    """

    kind = "neural"

    def __init__(
        self,
        env: gym.Env,
        horizon: int | None = None,
        *,
        network: "torch.nn.Module | None" = None,
        hidden: int | Sequence[int] = 32,
        **options: Any,
    ) -> None:
        from rhirl_gym.rewards.neural import checked_module  # only now is torch needed

        super().__init__(env, horizon, **options)
        layers: Any = list(hidden) if np.iterable(hidden) else [hidden]
        module = None if network is None else checked_module(network)
        self.settings = replace(self.settings, hidden=layers, network=module)

    @property
    def network(self) -> "torch.nn.Module":
        """A copy of the trained network, from features [N, F] as they are to its term of the reward [N]."""
        reward: Any = self._learned.controller.goal_reward
        if not hasattr(reward, "network"):
            raise ValueError("this agent only follows a route, whose reward is not neural")
        return reward.network.changed(self.weights[reward.linear.size : reward.size])
