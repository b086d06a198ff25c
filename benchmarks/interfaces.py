"""Everything else that a user waits for: environments, start-up, the command, and each agent on each kind of model.

python -m benchmarks.interfaces
"""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import gymnasium as gym
import numpy as np

import rhirl_gym as rg
from benchmarks.timing import row, seconds, table
from benchmarks.toys import Puck, PuckEnv, puck_demos, puck_features
from rhirl_gym.agents.catalog import make_agent
from rhirl_gym.envs import ENV_IDS

LANDER, _, NAVIGATION = ENV_IDS[:3]
AGENTS = {
    LANDER: ("rhirl", "neural", "intentions", "apprenticeship", "tree", "mlp"),
    NAVIGATION: ("rhirl", "full-horizon", "apprenticeship"),
}
RHIRL = str(Path(sys.executable).with_name("rhirl"))


def environments():
    def step(env_id):
        env = gym.make(env_id, max_episode_steps=10**9)
        env.reset(seed=0)
        return seconds(lambda: env.step(1))

    def vector_rate(env_id):
        lanes, rng = gym.make_vec(env_id, 4096), np.random.default_rng(0)
        plan = rng.integers(lanes.single_action_space.n, size=(600, 4096))
        lanes.reset(seed=0)
        return plan.size / seconds(lambda: [lanes.step(actions) for actions in plan])

    table("Environment", "`step` (us)", "Gymnasium's MountainCar-v0 / ours", "4,096 lanes (million steps/s)")
    for env_id in ENV_IDS:
        ours, peer = step(env_id), step("MountainCar-v0")
        row(env_id, f"{ours * 1e6:.2f}", f"{peer / ours:.1f}x", f"{vector_rate(env_id) / 1e6:.0f}")


def processes(folder):
    def spent():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    def run(*command, **variables):
        before = spent()
        subprocess.run(command, cwd=folder, env=os.environ | variables, check=True, capture_output=True)
        return spent() - before

    def best(*command):
        return min(run(*command) for _ in range(2))

    compileall.compile_dir(Path(rg.__file__).parent, quiet=1)  # as an installer does
    rg.scripted_demos(gym.make(LANDER)).save(folder / "lander.jsonl")
    train = RHIRL, "train", "lander.jsonl", "--out", "lander.agent"
    table("Whole process", "CPU seconds")
    row("Python importing Gymnasium alone", f"{best(sys.executable, '-c', 'import gymnasium'):.2f}")
    row("Python importing `rhirl_gym`", f"{best(sys.executable, '-c', 'import rhirl_gym'):.2f}")
    row("`rhirl --help`", f"{best(RHIRL, '--help'):.2f}")
    row("`rhirl train`, two lander flights", f"{best(*train):.1f}")
    row("The same, compiling for the first time", f"{run(*train, NUMBA_CACHE_DIR=str(folder / 'cache')):.1f}")
    row("`rhirl evaluate`", f"{best(RHIRL, 'evaluate', 'lander.agent'):.1f}")


def agents(folder):
    def cases():
        for env_id, names in AGENTS.items():
            env = gym.make(env_id)
            for name in names:
                yield f"{env_id[5:-3]}, {name}", make_agent(name, env), rg.scripted_demos(env, seed=7), {}
        own = {"model": Puck(), "features": puck_features}
        yield "A NumPy model, rhirl", rg.RHIRL(PuckEnv(), **own), puck_demos(), own
        car = gym.make("MountainCar-v0")
        yield "A learned model, rhirl", rg.RHIRL(car), rg.collect(lambda state: 2 * int(state[1] > 0), car, 1), {}

    def measure(agent, demos, parts):
        agent.fit(demos).save(folder / "timed.agent")
        batch = np.resize(demos.states, (1000, demos.states.shape[1]))
        yield f"{agent.fit(demos).report.cpu_seconds:.2f}"
        yield f"{seconds(lambda: agent.predict(batch[10]), 0.1) * 1e6:.0f}"
        yield f"{seconds(lambda: agent.predict(batch), 0.1) * 1e3:.2f}"
        yield f"{seconds(lambda: rg.load_agent(folder / 'timed.agent', **parts), 0.1) * 1e3:.0f}"

    table("Agent", "Fit (CPU s)", "A decision (us)", "In a batch (us)", "Load (ms)")
    for label, *case in cases():
        with warnings.catch_warnings(action="ignore", category=rg.PoorFitWarning):
            row(label, *measure(*case))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        environments()
        processes(Path(scratch))
        agents(Path(scratch))
