"""What the demonstrations were for, and how far a rollout is from doing it. Every learner shares this reading."""
