"""The settings that PPO, DQN and SAC train with on each domain. The reward is never shaped."""

from dataclasses import dataclass, field, replace
from typing import Any

ALGORITHMS = ("ppo", "dqn", "sac")


@dataclass(frozen=True)
class Recipe:
    steps: int
    lanes: int
    """Episodes that run side by side."""
    keywords: dict[str, Any] = field(default_factory=dict)
    """For the algorithm's constructor."""
    layers: tuple[int, ...] = (64, 64)
    scale_reward: bool = True
    anneal: bool = False
    """Let the learning rate fall to zero."""
    table: bool = False
    """Give the network a learned vector for each cell, in place of its coordinates, which say nothing of obstacles."""

    def but(self, **changes: Any) -> "Recipe":
        """This recipe with other fields or keywords."""
        fields = {name: changes.pop(name) for name in vars(self) if name in changes}
        fields.setdefault("keywords", self.keywords | changes)
        return replace(self, **fields)


_PPO = Recipe(
    1_000_000,
    128,
    {"n_steps": 64, "batch_size": 1024, "n_epochs": 4, "learning_rate": 1e-3, "ent_coef": 0.01, "gae_lambda": 0.9},
)
_DQN = Recipe(
    600_000,
    32,
    {
        "learning_rate": 1e-3,
        "batch_size": 256,
        "buffer_size": 300_000,
        "learning_starts": 10_000,
        "train_freq": 1,
        "target_update_interval": 3200,
        "exploration_fraction": 0.3,
        "n_steps": 3,
    },
)
_SAC = Recipe(
    100_000, 8, {"learning_rate": 2e-3, "learning_starts": 1000, "gradient_steps": 2, "tau": 0.02, "n_steps": 3}
)
_GENERAL = {"ppo": _PPO, "dqn": _DQN, "sac": _SAC}
_ON_A_GRID = {"table": True, "layers": (), "learning_rate": 0.01, "gamma": 0.95}
_TUNED = {
    # At gamma 0.99 the ground's penalty outweighs a landing, and PPO settles for the ceiling.
    ("ppo", "RHIRLLunarLander-v0"): _PPO.but(gamma=0.97, ent_coef=0.03),
    ("ppo", "RHIRLMountainCar-v0"): _PPO.but(
        lanes=64, n_steps=16, batch_size=256, learning_rate=2e-3, ent_coef=0.0, gae_lambda=0.98
    ),
    ("ppo", "RHIRLNavigation-v0"): _PPO.but(**_ON_A_GRID).but(steps=4_000_000, gamma=0.98, gae_lambda=0.8, anneal=True),
    ("dqn", "RHIRLNavigation-v0"): _DQN.but(**_ON_A_GRID).but(
        steps=1_500_000,
        lanes=64,
        batch_size=512,
        n_steps=1,
        target_update_interval=6400,
        exploration_final_eps=0.5,
        scale_reward=False,
        anneal=True,
    ),
}


def recipe_for(algorithm: str, env_id: str | None) -> Recipe:
    return _TUNED.get((algorithm, env_id or ""), _GENERAL[algorithm])
