"""The four domains, and one Gymnasium adapter for all of them."""

import gymnasium as gym

_ENVIRONMENTS = {
    "RHIRLLunarLander-v0": ("LunarLander", 500),
    "RHIRLMountainCar-v0": ("MountainCar", 500),
    "RHIRLNavigation-v0": ("Navigation", 200),
    "RHIRLHighway-v0": ("Highway", 1200),
}
ENV_IDS = tuple(_ENVIRONMENTS)


def register_environments() -> None:
    for env_id, (name, step_limit) in _ENVIRONMENTS.items():
        if env_id not in gym.registry:
            gym.register(
                env_id,
                entry_point=f"rhirl_gym.envs.registered:{name}Env",
                vector_entry_point=f"rhirl_gym.envs.registered:{name}VectorEnv",
                max_episode_steps=step_limit,
            )
