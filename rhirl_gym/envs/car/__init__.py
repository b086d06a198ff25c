"""The car domain: dynamics, features and drawing."""
