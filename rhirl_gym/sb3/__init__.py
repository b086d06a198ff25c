"""Stable-Baselines3, which is optional: its policies, three baselines, and a learned reward to train on."""
