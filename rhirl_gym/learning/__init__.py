"""The steps of learning, as plain functions and frozen records. The agents put them together."""
