"""Figures of rewards, weights and comparisons."""
