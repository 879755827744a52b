"""`make results`: the README's table and plot, from the records in results/main."""

import re
from pathlib import Path

from erc_bench.data.catalogue import named
from erc_bench.evaluation.formats import Table, markdown_rows
from erc_bench.evaluation.grid import Cell, Grid
from erc_bench.evaluation.plots import seed_plot
from erc_bench.evaluation.runs import load_runs
from erc_bench.evaluation.tables import scores_by_row

RESULTS = Path(__file__).parent
README = RESULTS.parent / "README.md"
_TABLE = re.compile(r"(?<=<!-- make results -->\n).*?(?=<!-- end -->)", re.DOTALL)


def recorded() -> Grid:
    """The records, with each backbone's rows together."""
    grid = Grid.of(load_runs(RESULTS / "main"))
    grid.cells.sort(key=lambda cell: cell.row.family.backbone)
    return grid


def with_table(readme: str, grid: Grid) -> str:
    rows = [
        [row.family.backbone, row.family.model, *scores]
        for row, scores in scores_by_row(grid).items()
    ]
    titles = [named(column.data).title or column.data for column in grid.columns]
    table = Table("", ["Backbone", "Model", *titles], rows, text_columns=2)
    return _TABLE.sub(lambda _: f"\n{markdown_rows(table)}\n\n", readme)


def _name(cell: Cell) -> str:
    return ", ".join(filter(None, [cell.row.family.backbone, cell.row.family.model]))


if __name__ == "__main__":
    grid = recorded()
    README.write_text(with_table(README.read_text(encoding="utf-8"), grid), encoding="utf-8")
    (RESULTS / "scores.svg").write_bytes(seed_plot(grid, _name).svg)
