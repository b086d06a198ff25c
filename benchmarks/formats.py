"""CPU time to save and load a million lander-sized steps in each format: python benchmarks/formats.py"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import rhirl_gym as rg
from rhirl_gym.demos.formats import FORMATS
from rhirl_gym.envs.config import EnvConfig

ENV = EnvConfig("RHIRLLunarLander-v0")


def timed(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def foreign_files(demos, folder):
    """The same episodes as imitation lays them out, in its older and its newer format."""
    rows, ends = np.concatenate([e.observations for e in demos]), [e.terminated for e in demos]
    cuts = np.cumsum([len(e) for e in demos])[:-1]
    np.savez_compressed(folder / "old.npz", obs=rows, acts=demos.actions, indices=cuts, terminal=ends)
    observations = [e.observations.tolist() for e in demos]
    table = pa.table({"obs": observations, "acts": [e.actions for e in demos], "terminal": ends})
    with pa.ipc.new_stream(folder / "new.arrow", table.schema) as stream:
        stream.write_table(table)
    return {"imitation npz": folder / "old.npz", "imitation arrow": folder / "new.arrow"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--length", type=int, default=499, help="steps an episode")
    parser.add_argument("--formats", nargs="*", default=[name for name in FORMATS if name not in ("jsonl", "tsv")])
    options = parser.parse_args()
    rng, length = np.random.default_rng(0), options.length
    count = -(-options.steps // length)
    demos = rg.Demos([rg.Episode(rng.random((length + 1, 5)), rng.integers(5, size=length)) for _ in range(count)], ENV)
    ENV.make().close()
    print(f"{demos}\n{'format':16}{'save (s)':>10}{'load (s)':>10}{'load / jsonl':>14}")
    with tempfile.TemporaryDirectory() as folder:
        foreign, loads = foreign_files(demos, Path(folder)), {}
        for name in ["jsonl", *options.formats, *foreign]:
            path = foreign.get(name, Path(folder, f"{name}-v0"))
            save = "-" if name in foreign else f"{timed(partial(demos.save, path, name))[0]:.1f}"
            loads[name], loaded = timed(partial(rg.load_demos, path, ENV))
            assert loaded == demos
            print(f"{name:16}{save:>10}{loads[name]:10.1f}{loads[name] / loads['jsonl']:14.2f}", flush=True)


if __name__ == "__main__":
    main()
