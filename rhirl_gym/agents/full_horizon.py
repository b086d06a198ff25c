"""Maximum-likelihood IRL (Babes et al., 2011): the far end of RHIRL's horizon."""

from typing import Any

import gymnasium as gym

from rhirl_gym.agents.rhirl import RHIRL
from rhirl_gym.envs.config import step_limit
from rhirl_gym.planning.budget import MAX_HORIZON
from rhirl_gym.spaces import checked_env

GAMMA = 0.99
OWN_HORIZON = 500
"""For an environment with no step limit. The discount leaves under 1% of a reward beyond it."""


class FullHorizonIRL(RHIRL):
    """Looks ahead as far as an episode can last, so its reward describes the task and needs no shaping.

    The model must be finite. It takes RHIRL's keywords but `horizon`, with other defaults: a discount of 0.99, no
    rehearsal, and the features that the domain offers for a long horizon.
    """

    kind = "full-horizon"

    def __init__(self, env: gym.Env, **options: Any) -> None:
        if "horizon" in options:
            raise ValueError("the full horizon is the environment's step limit; use RHIRL(env, horizon) for another")
        horizon = min(step_limit(checked_env(env)) or OWN_HORIZON, MAX_HORIZON)
        model = options.get("model") or getattr(env.unwrapped, "model", None)
        if options.get("features") is None and hasattr(model, "paper_settings"):
            options["features"] = model.paper_settings(MAX_HORIZON).features  # type: ignore[union-attr]
        options = {"gamma": GAMMA, "rehearse": False, **options}
        super().__init__(env, horizon, **options)
        del self.options["horizon"]  # after a transfer, it is the new world's
        if self.dynamics.states is None:
            raise ValueError(
                f"full-horizon IRL needs a finite model, which lists its states, but {type(self.model).__name__} "
                "does not; RHIRL looks a few steps ahead in any model"
            )
