"""`rhirl reproduce`"""

import json
from pathlib import Path
from typing import Annotated

import typer

from rhirl_gym.ui.commands.shared import AsJson, Seed, print_json, progress_bars

FOLDER = Path("reproduction")


def reproduce(
    out: Annotated[Path, typer.Option(help="The folder for the figures, tables.md and results.json.")] = FOLDER,
    sets: Annotated[int, typer.Option(help="How many fresh sets of demonstrations show the spread.")] = 5,
    seed: Seed = 0,
    workers: Annotated[int | None, typer.Option(help="Processes to use; by default one a core, up to 4.")] = None,
    as_json: AsJson = False,
) -> None:
    """Regenerate the RHIRL paper's tables and figures, with its results beside ours."""
    from rhirl_gym.evaluation.paper import reproduction, tables
    from rhirl_gym.files import replacing
    from rhirl_gym.ui.plots.paper import paper_figures
    from rhirl_gym.ui.plots.style import save_figure

    seeds = reproduction.fresh_seeds(sets, seed)
    if out.is_file():
        raise ValueError(f"--out must be a folder, but {out} is a file")
    out.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        outcomes = reproduction.reproduce(seeds, workers, progress)
    summaries = [outcome.summary() for outcome in outcomes]
    results = {"sets": sets, "seed": seed, "tables": summaries}
    text = "\n\n".join([*map(tables.markdown, summaries), tables.LEGEND])
    for name, content in {"tables.md": text, "results.json": json.dumps(results, indent=2)}.items():
        with replacing(out / name) as scratch:
            scratch.write_text(content + "\n")
    for name, figure in paper_figures(summaries).items():
        save_figure(figure, out / f"{name}.png")
    if as_json:
        print_json(results)
    else:
        print(f"{text}\n\nThe figures, tables.md and results.json are in {out}")
