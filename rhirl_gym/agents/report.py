"""What a fit says about itself."""

from dataclasses import dataclass, field

POOR_MATCH = 0.8
"""A `Report.match` below this gets a warning."""


class PoorFitWarning(UserWarning):
    """The agent was fitted, but is unlikely to do what was demonstrated."""


@dataclass
class Report:
    episodes: int = 0
    steps: int = 0
    """How much of the demonstrations the fit used."""
    left_out: list[str] = field(default_factory=list)
    converged: bool = True
    log_likelihood: float | None = None
    """Of the demonstrated actions, under the weights that the optimiser found."""
    match: float | None = None
    """The share of rehearsals, from fresh starts, that turned out as the demonstrations did."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    model_steps: int = 0
    env_steps: int = 0
    cpu_seconds: float = 0.0

    def __str__(self) -> str:
        episodes = f"{self.episodes} episode{'s' * (self.episodes != 1)}"
        outcome = "The optimiser converged" if self.converged else "The optimiser did not converge"
        likelihood = "" if self.log_likelihood is None else f", at a log-likelihood of {self.log_likelihood:.1f}"
        lines = [f"Learned from {episodes} ({self.steps} steps) in {self.cpu_seconds:.1f} CPU seconds."]
        lines += [f"Left out {what}." for what in self.left_out]
        lines += [f"{outcome}{likelihood}.", *self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        return "\n".join(lines)
