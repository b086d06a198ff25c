import gymnasium as gym


class LearnedReward(gym.Wrapper):
    def __init__(self, env, agent):
        super().__init__(env)
