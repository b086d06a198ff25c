"""Merging demonstrations, and finding the episodes that no learner should see."""

from collections.abc import Sequence
from contextlib import suppress

from rhirl_gym.demos.checking import check_dynamics, check_spaces
from rhirl_gym.demos.episodes import Demos
from rhirl_gym.demos.formats.origin import difference
from rhirl_gym.demos.mending import mend
from rhirl_gym.envs.offered import model_of
from rhirl_gym.models.dynamics import Dynamics
from rhirl_gym.spaces.ranges import Ranges


def merged(files: Sequence[Demos]) -> Demos:
    """The episodes of several files in turn, if all come from the same environment with the same settings."""
    for demos in files[1:]:
        if other := difference(demos.env, files[0].env):
            raise ValueError(f"cannot merge {demos.source} with {files[0].source}: it comes from {other}")
    return Demos((episode for demos in files for episode in demos), files[0].env)


def faults(demos: Demos) -> dict[int, str]:
    """Why each bad episode, by number, cannot come from the environment: by its spaces, and its model if it has one."""
    if demos.env is None:
        raise ValueError("finding bad episodes needs their environment")
    found = {}
    with demos.env.make() as env:
        dynamics = None if (model := model_of(env)) is None else Dynamics(model, ranges=Ranges.of(env.action_space))
        with suppress(ValueError):  # what fitting would mend is no fault; an error here is named below
            if dynamics and len(mended := mend(check_spaces(demos, env), dynamics)[0]) == len(demos):
                demos = mended
        for number, episode in enumerate(demos):
            try:
                alone = check_spaces([episode], env)
                if dynamics:
                    check_dynamics(alone, env, dynamics)
            except ValueError as error:
                found[number] = str(error).removeprefix("episode 0, ")
    return found
