"""Running policies: in a model or in private copies of an environment, to score, collect or rehearse."""
