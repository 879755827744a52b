"""The table of methods by datasets."""

from collections.abc import Sequence
from pathlib import Path

from erc_bench.evaluation.formats import Table, as_csv, as_text
from erc_bench.evaluation.grid import Cell, Grid
from erc_bench.evaluation.rows import CUT_SHORT, Row
from erc_bench.evaluation.runs import read_runs

METRIC_TITLES = {
    "weighted_f1": "weighted F1",
    "macro_f1": "macro-F1",
    "micro_f1": "micro-F1",
    "accuracy": "accuracy",
}


def summary(folders: Sequence[Path]) -> str:
    """The scores of finished runs as plain text: on test, or on dev where test was never read."""
    runs = read_runs(folders)
    tuning = [run for run in runs if not run.was_scored("test")]
    grids = [Grid.of(runs, "test"), Grid.of(tuning, "dev")]
    tables = [as_text(score_table(grid)) for grid in grids if grid.cells]
    return "\n\n".join(tables) or "No run finished."


def score_table(grid: Grid) -> Table:
    columns = grid.columns
    names = ["Method", "Backbone", "Settings"][: 3 if any(grid.settings.values()) else 2]
    rows = []
    for row, scores in scores_by_row(grid).items():
        about = [row.family.model, row.family.backbone, " ".join(grid.settings[row])]
        rows.append([*about[: len(names)], *scores])
    notes = ["Mean ± standard deviation (number of seeds), in percent."]
    if grid.shared:
        notes.append(f"All rows: {' '.join(grid.shared)}.")
    if any(CUT_SHORT in row.marks for row in grid.settings):
        notes.append(f"[{CUT_SHORT}]: trainer.limit_* left out part of the data.")
    titles = [f"{key.title} {METRIC_TITLES[cells[0].metric]}" for key, cells in columns.items()]
    return Table(f"{grid.split.capitalize()} scores", [*names, *titles], rows, len(names), notes)


def scores_by_row(grid: Grid) -> dict[Row, list[str]]:
    """Each row's entry in each column, empty where it has no run."""
    entries = {(cell.row, cell.column): over_seeds(cell) for cell in grid.cells}
    columns, rows = grid.columns, dict.fromkeys(cell.row for cell in grid.cells)
    return {row: [entries.get((row, column), "") for column in columns] for row in rows}


def score_csv(grid: Grid) -> str:
    """A line for each cell, which says all about it."""
    header = "model backbone settings data split metric mean standard_deviation seeds"
    lines = [
        [
            cell.row.family.model,
            cell.row.family.backbone,
            " ".join([*grid.shared, *grid.settings[cell.row]]),
            cell.column.title,
            cell.split,
            cell.metric,
            round(cell.mean, 2),
            cell.deviation and round(cell.deviation, 2),
            len(cell.runs),
        ]
        for cell in grid.cells
    ]
    return as_csv([header.split(), *lines])


def over_seeds(cell: Cell) -> str:
    spread = "" if cell.deviation is None else f" ± {cell.deviation:.2f}"
    return f"{cell.mean:.2f}{spread} ({len(cell.runs)})"
