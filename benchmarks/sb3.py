"""PPO and DQN on the true reward, and PPO on a learned reward alone, on each domain. Nothing comes from the cache.

python benchmarks/sb3.py [--seeds N] [--only ppo dqn learned] [--envs ID ...]
"""

import argparse

import gymnasium as gym

import rhirl_gym as rg
from rhirl_gym.demos.scripted import scripted_demos
from rhirl_gym.envs import ENV_IDS

LEARNED_STEPS = {"RHIRLLunarLander-v0": 600_000, "RHIRLMountainCar-v0": 200_000, "RHIRLNavigation-v0": 1_000_000}


def trained(kind, env, seed):
    if kind != "learned":
        return rg.train_sb3(kind, env, seed, cache=False)
    agent = rg.RHIRL(env, seed=seed).fit(scripted_demos(env, seed=seed))
    return rg.train_sb3("ppo", rg.LearnedReward(env, agent), seed, steps=LEARNED_STEPS[env.spec.id])


def main():
    kinds = ["ppo", "dqn", "learned"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="counted from 1, since the recipes were tuned on 0")
    parser.add_argument("--only", nargs="+", default=kinds, choices=kinds)
    parser.add_argument("--envs", nargs="+", default=ENV_IDS[:3], choices=ENV_IDS)
    chosen = parser.parse_args()
    print("| Domain | Training | Seed | Success | Median steps | Obstacles | Env steps | CPU s |\n" + "|---" * 8 + "|")
    for seed in range(1, chosen.seeds + 1):
        for env_id in chosen.envs:
            for kind in chosen.only:
                env = gym.make(env_id)
                policy = trained(kind, env, seed)
                score = rg.evaluate(policy, env, 200, seed)
                print(
                    f"| {env_id} | {kind} | {seed} | {score.success_rate:.1%} | {score.median_steps:g} "
                    f"| {score.mean_obstacles:.2f} | {policy.env_steps / 1e6:.1f}M | {policy.cpu_seconds:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
