"""The learners, and how they are saved and loaded."""
