"""MacGlashan and Littman's experiments: what they published, and running them again."""
