"""What a fit says about itself."""

from dataclasses import dataclass, field

from rhirl_gym.tables import html_table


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
    """Of the demonstrated actions that the fit used, under the returned agent."""
    match: float | None = None
    """The share of fresh starts from which the returned agent did the lesson."""
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    model_steps: int = 0
    env_steps: int = 0
    cpu_seconds: float = 0.0
    lesson: str = ""
    """What it took the lesson to be, in a sentence."""
    model_error: float | None = None
    """How far an inexact model misses a demonstrated step, as a share of a usual step."""

    def __str__(self) -> str:
        episodes = f"{self.episodes} episode{'s' * (self.episodes != 1)}"
        lines = [f"Learned from {episodes} ({self.steps} steps) in {self.cpu_seconds:.1f} CPU seconds.", self.lesson]
        lines += [f"Left out {what}." for what in self.left_out]
        if self.model_error is not None:
            lines.append(f"On the demonstrations, the model's error is {100 * self.model_error:.2g}% of a usual step.")
        lines += ["The optimiser did not converge, so the fit may not be the best one."] * (not self.converged)
        lines += [*self.notes, *(f"Warning: {warning}" for warning in self.warnings)]
        return "\n".join(filter(None, lines))

    def _repr_html_(self) -> str:
        match = None if self.match is None else f"{self.match:.0%}"
        return html_table({"lesson": "", "warnings": [], "match": None} | vars(self) | {"match": match})
