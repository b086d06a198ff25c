"""What the timing benchmarks share."""

import time


def seconds(work, budget=0.3, rounds=25):
    """The CPU time of one call of `work`, warm: the best of `rounds` batches that share `budget` seconds."""
    work()
    started = time.process_time()
    work()
    once = time.process_time() - started
    calls, best = max(1, int(budget / rounds / once)), once
    for _ in range(min(rounds, int(budget / once))):
        started = time.process_time()
        for _ in range(calls):
            work()
        best = min(best, (time.process_time() - started) / calls)
    return best


def table(*header):
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)
