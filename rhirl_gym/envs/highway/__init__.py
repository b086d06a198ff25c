"""The highway domain: dynamics, features and drawing."""
