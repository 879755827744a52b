"""Where the methods of one column are right and wrong, and at what cost."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from erc_bench.errors import UserError
from erc_bench.evaluation.formats import Table
from erc_bench.evaluation.grid import Cell
from erc_bench.evaluation.metrics import Array, class_f1
from erc_bench.evaluation.outcomes import Numbers, Outcomes
from erc_bench.evaluation.records import ScoredTurn
from erc_bench.evaluation.runs import Run

FIRST, STEADY, SHIFT = range(3)

# A field of `Cost` -> its title and the unit it is shown in.
COSTS = {
    "trainable_parameters": ("Trained parameters (M)", 1e6),
    "seconds": ("Minutes a run", 60),
    "train_turns_per_second": ("Turns trained a second", 1),
    "score_turns_per_second": ("Turns scored a second", 1),
    "tokens_per_turn": ("Tokens a turn", 1),
    "memory_bytes_per_dialogue": ("Memory a dialogue (KiB)", 2**10),
    "peak_memory_bytes": ("Peak memory (GiB)", 2**30),
}


def class_table(cells: Sequence[Cell]) -> Table:
    column = cells[0].column
    rows = [
        [
            cell.name,
            *(f"{f1:.2f}" for f1 in class_f1(cell.confusions).mean(0)),
            f"{fmean(run.metrics(cell.split).invalid for run in cell.runs):.2f}",
        ]
        for cell in cells
    ]
    notes = ["Means over seeds. Invalid: the percentage of predictions that were no label."]
    header = ["Method", *column.labels.names, "Invalid"]
    return Table(f"F1 by class on {column.title}", header, rows, notes=notes)


def confusion_shares(cell: Cell) -> Array:
    """`[labels, labels + 1]`: what became of each gold label's turns, in percent."""
    counts = cell.confusions.sum(0)
    return 100 * counts / counts.sum(-1, keepdims=True).clip(min=1)


def turn_kinds(outcomes: Outcomes) -> Numbers:
    """Whether each turn keeps or shifts the label of its speaker's previous scored turn."""
    kinds = []
    last_label: dict[tuple[int, int], int] = {}
    turns = np.column_stack([outcomes.dialogue, outcomes.speaker, outcomes.gold])
    for dialogue, speaker, gold in turns.tolist():
        before = last_label.get((dialogue, speaker))
        kinds.append(FIRST if before is None else STEADY if before == gold else SHIFT)
        last_label[dialogue, speaker] = gold
    return np.array(kinds)


def shift_table(outcomes: Mapping[Cell, Outcomes]) -> Table:
    rows = []
    for cell, known in outcomes.items():
        kinds = turn_kinds(known)
        errors = 100 - known.score(known.confusions(kinds, 3), "accuracy").mean(0)
        counts = np.bincount(kinds, minlength=3)
        rates = [
            f"{errors[kind]:.2f} ({counts[kind]})" if counts[kind] else ""
            for kind in (SHIFT, STEADY, FIRST)
        ]
        rows.append([cell.name, *rates])
    notes = [
        "Percent wrong (number of turns), as a mean over seeds.",
        "A shift has another label than its speaker's previous scored turn.",
    ]
    title = f"Errors at emotion shifts on {next(iter(outcomes)).column.title}"
    return Table(title, ["Method", "Shift", "Steady", "Speaker's first"], rows, notes=notes)


def score_by_position(outcomes: Outcomes, metric: str) -> dict[int, float]:
    """The mean score on turns 1, 2-3, 4-7, ... of a dialogue, by the first turn of each span."""
    span = np.log2(outcomes.turn + 1).astype(np.int64)
    means = outcomes.score(outcomes.confusions(span, span.max() + 1), metric).mean(0)
    return {2**index: float(means[index]) for index in np.unique(span).tolist()}


def mean_cost(cell: Cell, name: str) -> float:
    return fmean(getattr(run.record.cost, name) for run in cell.runs) / COSTS[name][1]


def cost_table(cells: Sequence[Cell]) -> Table:
    rows = [
        [
            cell.name,
            "; ".join(sorted({_hardware(run) for run in cell.runs})),
            *(f"{mean_cost(cell, name):,.2f}" for name in COSTS),
        ]
        for cell in cells
    ]
    header = ["Method", "Hardware", *(title for title, _ in COSTS.values())]
    notes = ["Means over seeds. Times compare only on the same hardware."]
    return Table(f"Cost on {cells[0].column.title}", header, rows, 2, notes)


def _hardware(run: Run) -> str:
    return ", ".join(f"{name}: {value}" for name, value in run.record.hardware.items())


def diagnostics_table(cells: Sequence[Cell]) -> Table:
    rows = []
    for cell in cells:
        figures = [run.record.diagnostics for run in cell.runs]
        for name in sorted(set().union(*figures)):
            mean = fmean(each[name] for each in figures if name in each)
            rows.append([cell.name, name, f"{mean:.4g}"])
    title = f"Methods' own figures on {cells[0].column.title}"
    return Table(title, ["Method", "Figure", "Mean over seeds"], rows, 2)


def only_right(run: Run, others: Sequence[Run]) -> list[tuple[ScoredTurn, list[str | None]]]:
    """The test turns that `run` gets right and all `others` miss, each with what they predicted."""
    turns = run.predictions()
    theirs = [other.predictions() for other in others]
    for other, answers in zip(others, theirs, strict=True):
        same_data = other.record.dataset.hashes["test"] == run.record.dataset.hashes["test"]
        if not same_data or len(answers) != len(turns):
            raise UserError(f"{run.folder} and {other.folder} scored different turns.")
    return [
        (turn, [answer.predicted for answer in answers])
        for turn, *answers in zip(turns, *theirs, strict=True)
        if turn.predicted == turn.gold and all(each.predicted != turn.gold for each in answers)
    ]
