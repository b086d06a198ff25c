"""The lander domain: dynamics, features and drawing."""
