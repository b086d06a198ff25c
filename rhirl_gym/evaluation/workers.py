"""Where trials run: here, in joblib's processes, or on a Dask cluster. Each way yields (number, row) as they finish."""

from collections.abc import Generator, Mapping
from concurrent.futures import BrokenExecutor

from rhirl_gym.evaluation.results import Row
from rhirl_gym.evaluation.trials import Setup, Trial
from rhirl_gym.progress import Progress

Finished = Generator[tuple[int, Row], None, None]
CONNECT_SECONDS = 10


def here(setup: Setup, trials: Mapping[int, Trial], progress: Progress) -> Finished:
    for number, trial in trials.items():
        yield number, trial.run(setup, progress)


def in_processes(setup: Setup, trials: Mapping[int, Trial], jobs: int) -> Finished:
    """A worker that dies, say for want of memory, breaks its pool. The trials that are left then run one by one."""
    import joblib

    left = dict(trials)
    try:
        pool = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        for number, row in pool(joblib.delayed(_numbered)(number, trial, setup) for number, trial in trials.items()):
            del left[number]
            yield number, row
    except BrokenExecutor as error:
        for number, trial in left.items():
            if len(trials) == 1:
                yield number, trial.failed(ValueError(f"its process died ({type(error).__name__}); is memory short?"))
            else:
                yield from in_processes(setup, {number: trial}, jobs)


def on_cluster(setup: Setup, trials: Mapping[int, Trial], scheduler: str) -> Finished:
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise ImportError('a scheduler needs Dask: pip install "rhirl_gym[cluster]"') from None

    with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        if not client.nthreads():
            raise ValueError(f"the scheduler at {scheduler} has no workers; start some with `dask worker {scheduler}`")
        numbers = {client.submit(trial.run, setup, pure=False): number for number, trial in trials.items()}
        for future in as_completed(numbers, loop=client.loop):
            try:
                row = future.result()
            except Exception as error:
                row = trials[numbers[future]].failed(error)
            yield numbers[future], row


def _numbered(number: int, trial: Trial, setup: Setup) -> tuple[int, Row]:
    return number, trial.run(setup)
