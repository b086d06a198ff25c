"""Rewards: features of states and actions, and the reward models that weigh them."""
