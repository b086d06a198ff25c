"""What the timing benchmarks share."""

import time


def seconds(work, budget=1.0, rounds=25):
    """The wall time of one call of `work`, warm: the best of `rounds` batches that share `budget` seconds."""
    work()
    started = time.perf_counter()
    work()
    once = time.perf_counter() - started
    calls, best = max(1, int(budget / rounds / once)), once
    for _ in range(min(rounds, int(budget / once))):
        started = time.perf_counter()
        for _ in range(calls):
            work()
        best = min(best, (time.perf_counter() - started) / calls)
    return best


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
