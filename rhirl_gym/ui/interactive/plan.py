"""Where an agent is going."""

import numpy as np

from rhirl_gym.envs.domain import Domain
from rhirl_gym.rollouts.actors import Actor
from rhirl_gym.ui.insight import path_ahead
from rhirl_gym.ui.interactive.flight import Flight

STEPS_AHEAD = 30


class Plan:
    """`states` begin with the flight's own. A copy of the pilot flies them, so that its memory is left alone."""

    def __init__(self, flight: Flight, pilot: Actor, domain: Domain) -> None:
        self._flight, self._pilot, self._domain = flight, pilot, domain
        self._step, self._scout = len(flight.actions), pilot.preview()
        if not flight.actions:
            self._scout.restart()
        self.states, self._ends = path_ahead(self._scout, domain, flight.states[-1], STEPS_AHEAD)

    def keeps_up_with(self, flight: Flight, pilot: Actor) -> bool:
        """Move on to the flight's step, at one more decision for each. False if it has left the plan."""
        flown = flight.states[self._step :]
        if (
            flight is not self._flight
            or pilot is not self._pilot
            or not np.array_equal(flown, self.states[: len(flown)])
        ):
            return False
        if (steps := len(flown) - 1) and not self._ends:
            self.states[-1:], self._ends = path_ahead(self._scout, self._domain, self.states[-1], steps)
        del self.states[:steps]
        self._step += steps
        return True
