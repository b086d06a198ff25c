"""`rhirl reproduce`"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rhirl_gym import checks
from rhirl_gym.ui.commands.shared import AsJson, Seed, print_json, progress_bars

FOLDER = Path("reproduction")
PAPERS = ("both", "rhirl", "apprenticeship")


def reproduce(
    out: Annotated[Path, typer.Option(help="The folder for the figures, tables.md and results.json.")] = FOLDER,
    sets: Annotated[int, typer.Option(help="How many fresh sets of demonstrations show the spread.")] = 5,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Processes to use; by default one a core, up to 4.")] = None,
    paper: Annotated[str, typer.Option(help=f"Whose experiments to run: {', '.join(PAPERS)}.")] = "both",
    as_json: AsJson = False,
) -> None:
    """Regenerate the two papers' tables and figures. They are the papers on RHIRL and apprenticeship learning."""
    from rhirl_gym.evaluation.abbeel_ng import reproduction as abbeel_ng
    from rhirl_gym.evaluation.paper import reproduction, tables
    from rhirl_gym.files import replacing
    from rhirl_gym.ui.plots.abbeel_ng import gridworld_figures
    from rhirl_gym.ui.plots.paper import paper_figures
    from rhirl_gym.ui.plots.style import save_figure

    seeds = reproduction.fresh_seeds(sets, seed)
    checks.one_of("--paper", paper, PAPERS)
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file")
    out.mkdir(parents=True, exist_ok=True)
    results: dict[str, Any] = {"sets": sets, "seed": seed}
    sections: list[str] = []
    figures: dict[str, Any] = {}
    with progress_bars() as progress:
        if paper != "apprenticeship":
            results["tables"] = [outcome.summary() for outcome in reproduction.reproduce(seeds, workers, progress)]
            sections += [*map(tables.markdown, results["tables"]), tables.LEGEND]
            figures |= paper_figures(results["tables"])
        if paper != "rhirl":
            results |= abbeel_ng.reproduce(seeds, workers, progress)
            sections.append(abbeel_ng.markdown(results["highway"]))
            figures |= gridworld_figures(results["gridworld"])
    text = "\n\n".join(sections)
    for name, content in {"tables.md": text, "results.json": json.dumps(results, indent=2)}.items():
        with replacing(out / name) as scratch:
            scratch.write_text(content + "\n")
    for name, figure in figures.items():
        save_figure(figure, out / f"{name}.png")
    if as_json:
        print_json(results)
    else:
        print(f"{text}\n\nThe figures, tables.md and results.json are in {out}")
