"""Stable-Baselines3, which is optional: its policies, PPO and DQN as baselines, and a learned reward to train on."""
