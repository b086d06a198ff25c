"""Scoring agents, comparing them, and the paper's experiments."""
