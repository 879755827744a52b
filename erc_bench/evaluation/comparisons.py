"""Which methods are tested against each other, and the table of their differences."""

from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from erc_bench.errors import UserError
from erc_bench.evaluation.formats import Table
from erc_bench.evaluation.grid import Cell, Grid
from erc_bench.evaluation.outcomes import Outcomes
from erc_bench.evaluation.significance import Difference, Resampled, difference, holm


class Comparison(NamedTuple):
    first: Cell
    second: Cell
    difference: Difference


def compare(
    grid: Grid, outcomes: Mapping[Cell, Outcomes], baseline: str | None = None
) -> tuple[list[Comparison], list[str]]:
    """Test each pair in a column, or only those with `baseline`. Also name the pairs skipped."""
    baselines = _baselines(grid, baseline)
    comparisons, skipped = [], []
    for column, cells in grid.columns.items():
        known = [cell for cell in cells if cell in outcomes]
        resampled = {cell: Resampled.of(outcomes[cell], cell.metric) for cell in known}
        for pair in combinations(known, 2):
            if baselines.isdisjoint(pair):
                continue
            first, second = sorted(pair, key=baselines.__contains__)
            if obstacle := _obstacle(outcomes[first], outcomes[second]):
                skipped.append(
                    f"No test of {first.name} against {second.name} on {column.title}: {obstacle}."
                )
            else:
                found = difference(resampled[first], resampled[second])
                comparisons.append(Comparison(first, second, found))
    return comparisons, skipped


def comparison_table(comparisons: list[Comparison]) -> Table:
    corrected = holm([comparison.difference.p for comparison in comparisons])
    rows = [
        [
            first.column.title,
            first.name,
            second.name,
            "covered" if found.covers_seeds else "not covered",
            f"{found.points:+.2f}",
            f"{found.points - found.margin:+.2f} to {found.points + found.margin:+.2f}",
            _probability(found.p),
            _probability(corrected_p),
        ]
        for (first, second, found), corrected_p in zip(comparisons, corrected, strict=True)
    ]
    notes = [
        "Paired bootstrap over dialogues, with a t-based term for seeds.",
        f"Only the last column is corrected for the number of comparisons ({len(rows)}).",
    ]
    if not all(comparison.difference.covers_seeds for comparison in comparisons):
        notes.append("With one seed, seed noise is not covered: the interval is too narrow.")
    header = ["Data", "A", "B", "Seed noise", "A - B", "95% interval", "p", "p (Holm)"]
    return Table("Differences", header, rows, 4, notes)


def _baselines(grid: Grid, baseline: str | None) -> set[Cell]:
    if baseline is None:
        return set(grid.cells)
    by_name = {cell for cell in grid.cells if cell.name == baseline}
    found = by_name or {cell for cell in grid.cells if cell.row.family.model == baseline}
    if not found:
        names = "\n  ".join(dict.fromkeys(cell.name for cell in grid.cells))
        raise UserError(f"The baseline {baseline!r} is no model here, and none of:\n  {names}")
    return found


def _obstacle(first: Outcomes, second: Outcomes) -> str | None:
    if not first.has_turns_of(second):
        return "they scored different turns"
    return "there is only one dialogue" if first.dialogues < 2 else None


def _probability(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "<0.001"
