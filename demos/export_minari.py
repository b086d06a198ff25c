"""Export scripted demonstrations, and open them with Minari itself. Needs the data extra."""

import tempfile
from pathlib import Path

import gymnasium as gym
import minari

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos

demos = scripted_demos(gym.make("RHIRLLunarLander-v0"), episodes=3)

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "flights-v0")  # Under ~/.minari/datasets, minari.load_dataset would find it by id.
    demos.save(path)
    dataset = minari.MinariDataset(path / "data")
    print(f"Minari reads {dataset.total_episodes} episodes and {dataset.total_steps} steps of {dataset.env_spec.id}")
    print("The same episodes come back:", rg.load_demos(path) == demos)
