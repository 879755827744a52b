"""Ranking the settings of a sweep on dev, and the command that runs the winner."""

import shlex
from collections.abc import Sequence

from erc_bench.evaluation.formats import Table
from erc_bench.evaluation.grid import Cell, Grid
from erc_bench.evaluation.rows import grouped, spelled
from erc_bench.evaluation.runs import EXTERNAL
from erc_bench.evaluation.tables import METRIC_TITLES, over_seeds
from erc_bench.settings import CONF

FEWEST_FINAL_SEEDS = 3


def rankings(grid: Grid) -> list[list[Cell]]:
    """For each model, backbone and dataset, its settings from best to worst mean dev score."""
    if grid.split != "dev":
        raise ValueError("Test scores never choose settings.")

    def contest(cell: Cell) -> tuple:
        family, limited = cell.row.family, cell.runs[0].record.limited
        return family.model, family.backbone, cell.column, limited

    # A sweep that also scored test is ranked too, unless there is one that did not.
    tuned = [cell for cell in grid.cells if cell.row.family.protocol == "tune"]
    entrants = tuned or [cell for cell in grid.cells if cell.row.family.protocol != EXTERNAL]
    contests = grouped(entrants, contest).values()
    return [sorted(cells, key=lambda cell: -cell.mean) for cells in contests]


def ranking_table(ranked: Sequence[Cell]) -> Table:
    winner = ranked[0]
    family = winner.row.family
    notes = []
    if len({tuple(run.record.seed for run in cell.runs) for cell in ranked}) > 1:
        notes.append("These settings were not all run with the same seeds.")
    if winner.runs[0].record.limited:
        notes.append("These runs were cut short. The final command is not.")
    if not winner.column.standard:
        notes.append("Records hold no paths: add those of your data files to the final command.")
    return Table(
        f"Ranking of {family.model} with {family.backbone} on {winner.column.title}",
        ["Rank", "Method", f"dev {METRIC_TITLES[winner.metric]}"],
        [[str(rank), cell.name, over_seeds(cell)] for rank, cell in enumerate(ranked, start=1)],
        text_columns=2,
        notes=notes,
        command=final_command(winner),
    )


def final_command(cell: Cell) -> str:
    """The command that trains with this cell's settings, in full, and scores test."""
    record = cell.runs[0].record
    shipped = {path.stem for path in (CONF / "backbone").glob("*.yaml")}
    backbone = "backbone" if record.backbone in shipped else "backbone.name"
    settings = {
        "model": record.model,
        "data": record.data,
        backbone: record.backbone,
        "recipe": record.recipe,
        "protocol": "standard",
    } | {
        name: value
        for name, value in sorted(record.overrides.items())
        if not name.startswith("trainer.limit_")
    }
    seeds = ",".join(map(str, range(max(len(cell.runs), FEWEST_FINAL_SEEDS))))
    typed = [f"{name}={spelled(value)}" for name, value in settings.items()]
    return shlex.join(["erc-bench", "train", "-m", *typed, f"seed={seeds}"])
