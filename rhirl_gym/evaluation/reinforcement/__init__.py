"""The reinforcement-learning baselines: PPO and DQN from Stable-Baselines3, which is optional."""
