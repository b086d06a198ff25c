"""The navigation domain: dynamics, features and drawing."""
