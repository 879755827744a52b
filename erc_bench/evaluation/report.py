"""Everything that can be said about a set of runs, and the files that say it."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from jinja2 import Environment, PackageLoader, StrictUndefined

from erc_bench.errors import UserError
from erc_bench.evaluation import analyses, plots
from erc_bench.evaluation.comparisons import compare, comparison_table
from erc_bench.evaluation.formats import Table, as_latex, as_markdown, as_text, printable
from erc_bench.evaluation.grid import Cell, Grid
from erc_bench.evaluation.outcomes import Outcomes
from erc_bench.evaluation.published import published_table
from erc_bench.evaluation.records import PREDICTIONS
from erc_bench.evaluation.runs import EXTERNAL, Run, Split
from erc_bench.evaluation.tables import score_csv, score_table
from erc_bench.evaluation.tuning import ranking_table, rankings
from erc_bench.files import atomically

MOST_DIFFERENCES_PRINTED = 30


class Section(NamedTuple):
    """The analyses of one column."""

    title: str
    cells: list[Cell]
    tables: list[Table]
    plots: list[plots.Plot]


@dataclass(frozen=True)
class Report:
    grid: Grid
    printed: list[Table]  # what a terminal shows
    further: list[Table]
    sections: list[Section]
    notes: list[str]  # what was left out, and why

    @classmethod
    def of(
        cls,
        runs: Sequence[Run],
        split: Split = "test",
        metric: str = "headline",
        baseline: str | None = None,
    ) -> Self:
        grid = Grid.of(runs, split, metric)
        notes = [*_unscored(runs, split), *grid.repeats]
        if not grid.cells:
            raise UserError(notes[0])
        printed = [score_table(grid)]
        further: list[Table] = []
        outcomes: dict[Cell, Outcomes] = {}
        if split == "dev":
            if baseline is not None:
                raise UserError("--baseline needs predictions, which runs keep only for test.")
            printed += map(ranking_table, rankings(grid))
        else:
            outcomes, unread = _outcomes(grid)
            comparisons, untested = compare(grid, outcomes, baseline)
            notes += unread + untested
            short = len(comparisons) <= MOST_DIFFERENCES_PRINTED
            (printed if short else further).append(comparison_table(comparisons))
            further.append(published_table(grid))
        sections = [_section(cells, outcomes) for cells in grid.columns.values()]
        return cls(grid, _filled(printed), _filled(further), sections, notes)

    def text(self) -> str:
        notes = "\n".join(map(printable, self.notes))
        return "\n\n".join([*map(as_text, self.printed), notes]).rstrip()

    def html(self) -> str:
        loader = PackageLoader(__package__, ".")
        pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        pages.filters["base64"] = lambda content: b64encode(content).decode()
        pages.filters["shares"] = analyses.confusion_shares
        page = pages.get_template("report.html")
        return page.render(report=self, overview=plots.seed_plot(self.grid))

    def write(self, folder: Path, name: str) -> list[Path]:
        """Write `name`.md, .tex, .csv and .html."""
        analysed = [table for section in self.sections for table in section.tables]
        tables = [*self.printed, *self.further, *analysed]
        contents = {
            folder / f"{name}.md": as_markdown(tables, self.notes),
            folder / f"{name}.tex": as_latex(tables),
            folder / f"{name}.csv": score_csv(self.grid),
            folder / f"{name}.html": self.html(),
        }
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for path, content in contents.items():
                with atomically(path) as draft:
                    draft.write_text(content, encoding="utf-8")
        except OSError as error:
            raise UserError(f"Cannot write to {folder}: {error.strerror}. Try --out.") from None
        return list(contents)


def _unscored(runs: Sequence[Run], split: Split) -> list[str]:
    protocols = [run.record.protocol for run in runs if not run.was_scored(split)]
    other = "dev" if split == "test" else "test"
    note = (
        f"{len(protocols)} of {len(runs)} runs have no {split} scores "
        f"(protocol={','.join(sorted(set(protocols)))}). See them with --split {other}."
    )
    return [note] if protocols else []


def _outcomes(grid: Grid) -> tuple[dict[Cell, Outcomes], list[str]]:
    """The predictions of each cell that has them for every seed; a note on each of the others."""
    outcomes: dict[Cell, Outcomes] = {}
    notes = []
    for column, cells in grid.columns.items():
        complete = [cell for cell in cells if all(run.has_predictions for run in cell.runs)]
        outcomes |= {cell: Outcomes.of(cell.runs) for cell in complete}
        if lacking := [cell.name for cell in cells if cell not in complete]:
            notes.append(
                f"Skipped significance tests, emotion shifts and score by position on "
                f"{column.title}, as a seed has no {PREDICTIONS}, for: {'; '.join(lacking)}."
            )
    return outcomes, notes


def _section(cells: list[Cell], outcomes: Mapping[Cell, Outcomes]) -> Section:
    tables, drawn = [analyses.class_table(cells)], list(plots.sweep_plots(cells))
    if predicted := {cell: outcomes[cell] for cell in cells if cell in outcomes}:
        tables.append(analyses.shift_table(predicted))
        drawn.append(plots.position_plot(predicted))
    if timed := [cell for cell in cells if cell.row.family.protocol != EXTERNAL]:
        tables += [analyses.cost_table(timed), analyses.diagnostics_table(timed)]
        drawn += plots.cost_plots(timed)
    return Section(cells[0].column.title, cells, _filled(tables), drawn)


def _filled(tables: list[Table]) -> list[Table]:
    return [table for table in tables if table.rows]
