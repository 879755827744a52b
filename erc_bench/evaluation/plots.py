"""A report's plots, as SVG."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from erc_bench.evaluation.analyses import COSTS, mean_cost, score_by_position
from erc_bench.evaluation.formats import printable
from erc_bench.evaluation.grid import Cell, Grid
from erc_bench.evaluation.outcomes import Outcomes
from erc_bench.evaluation.rows import grouped, spelled
from erc_bench.evaluation.tables import METRIC_TITLES

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name with dollar signs is no formula
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser draws the text, in any script
    "svg.hashsalt": "erc-bench",  # the same runs give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_MARKERS = "osD^vPX*"


class Plot(NamedTuple):
    title: str
    svg: bytes


class Series(NamedTuple):
    name: str
    x: Sequence[float]
    y: Sequence[float]
    deviation: Sequence[float] | None = None


def seed_plot(grid: Grid, name: Callable[[Cell], str] = lambda cell: cell.name) -> Plot:
    """A panel for each column, with a dot for each seed and a bar at their mean."""
    names = {cell.row: printable(name(cell)) for cell in grid.cells}
    heights = {row: -index for index, row in enumerate(names)}
    with _figure(2.3 * len(grid.columns), 0.6 + 0.28 * len(names)) as (figure, svg):
        panels = figure.subplots(ncols=len(grid.columns), sharey=True, squeeze=False)[0]
        for axes, (column, cells) in zip(panels, grid.columns.items(), strict=True):
            for cell in cells:
                height = heights[cell.row]
                axes.plot(cell.scores, [height] * len(cell.runs), "o", color="C0", alpha=0.55)
                axes.plot(cell.mean, height, "|", color="black", markersize=12)
            axes.set_title(printable(column.title), fontsize="medium")
            axes.set_xlabel(_score_label(cells[0]))
            axes.set_yticks(list(heights.values()), list(names.values()))
            axes.set_ylim(0.5 - len(names), 0.5)
            axes.margins(x=0.1)
            axes.grid(alpha=0.25)
    return Plot("Score by seed", svg.getvalue())


def position_plot(outcomes: Mapping[Cell, Outcomes]) -> Plot:
    series = []
    for cell, known in outcomes.items():
        scores = score_by_position(known, cell.metric)
        series.append(Series(cell.name, list(scores), list(scores.values())))

    def name_spans(axes: Axes) -> None:
        starts = sorted({int(x) for each in series for x in each.x})
        axes.set_xscale("log")
        _set_ticks(axes, {start: f"{start}-{2 * start - 1}" for start in starts} | {1: "1"})

    cell = next(iter(outcomes))
    return _plot("Score by position in the dialogue", "Turn", cell, series, name_spans)


def cost_plots(cells: Sequence[Cell]) -> Iterator[Plot]:
    for name in ("seconds", "score_turns_per_second", "trainable_parameters"):
        series = [_over(cell.name, {mean_cost(cell, name): cell}) for cell in cells]
        label = COSTS[name][0]
        yield _plot(f"Score against cost: {label}", label, cells[0], series, _from_zero)


def sweep_plots(cells: Sequence[Cell]) -> Iterator[Plot]:
    for setting in sorted({name for cell in cells for name, _ in cell.row.overrides}):
        if series := curves(cells, setting):
            ticks = partial(_name_values, values={x for each in series for x in each.x})
            yield _plot(f"Score by {setting}", setting, cells[0], series, ticks)


def curves(cells: Sequence[Cell], setting: str) -> list[Series]:
    """A curve for each set of cells that differ only in the number that `setting` has."""

    def value(cell: Cell) -> Any:
        return cell.runs[0].settings.get(setting)

    def all_else(cell: Cell) -> tuple:
        overrides = tuple(pair for pair in cell.row.overrides if pair[0] != setting)
        return cell.row._replace(overrides=overrides)

    numeric = [cell for cell in cells if type(value(cell)) in (int, float)]
    series = []
    for group in grouped(numeric, all_else).values():
        points = {value(cell): cell for cell in group}
        words = [word for word in group[0].name.split(" ") if not word.startswith(f"{setting}=")]
        if len(points) > 1:
            series.append(_over(" ".join(words), points))
    return series


def _over(name: str, cells: Mapping[float, Cell]) -> Series:
    x = sorted(cells)
    return Series(name, x, [cells[at].mean for at in x], [cells[at].deviation or 0 for at in x])


def _from_zero(axes: Axes) -> None:
    axes.update_datalim([(0, 0)], updatey=False)
    axes.autoscale_view()


def _name_values(axes: Axes, values: set[float]) -> None:
    # Ranks and rates are swept by factors, and lengths by steps.
    steps = np.diff(sorted(values))
    if min(values) > 0 and steps.max() > 1.5 * steps.min():
        axes.set_xscale("log")
    _set_ticks(axes, {value: spelled(value) for value in values})


def _set_ticks(axes: Axes, names: Mapping[Any, str]) -> None:
    axes.set_xticks(list(names), list(names.values()))
    axes.minorticks_off()


def _plot(
    title: str, x_label: str, cell: Cell, series: Sequence[Series], finish: Callable[[Axes], None]
) -> Plot:
    with _figure(5, 3.2) as (figure, svg):
        axes = figure.subplots()
        lines = [
            axes.errorbar(x, y, deviation, color=f"C{index % 10}", marker=_marker(index), capsize=2)
            for index, (_, x, y, deviation) in enumerate(series)
        ]
        axes.set(xlabel=printable(x_label), ylabel=_score_label(cell))
        axes.grid(alpha=0.25)
        finish(axes)
        names = [printable(each.name) for each in series]
        axes.legend(lines, names, loc="upper left", bbox_to_anchor=(0, -0.2), frameon=False)
    return Plot(title, svg.getvalue())


@contextmanager
def _figure(width: float, height: float) -> Iterator[tuple[Figure, io.BytesIO]]:
    """A figure to draw on, and where its SVG is once the block ends."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # ours only measure the text
        figure, svg = Figure(figsize=(width, height)), io.BytesIO()
        yield figure, svg
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})


def _score_label(cell: Cell) -> str:
    return f"{cell.split} {METRIC_TITLES[cell.metric]}"


def _marker(index: int) -> str:
    """A new shape each time the ten colours run out."""
    return _MARKERS[index // 10 % len(_MARKERS)]
