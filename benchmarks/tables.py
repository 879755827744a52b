"""The outcomes as tables."""

from collections.abc import Sequence
from statistics import median

import numpy as np

from benchmarks.timing import Outcome, Trial
from erc_bench.evaluation.formats import Table


def ratio_table(outcomes: Sequence[Outcome], matrix_rate: float) -> Table:
    rows = []
    for contest, work, _, operations, trials in outcomes:
        for line in contest.lines:
            own, target = trials[line.ours], line.targets[work.device.type == "cuda"]
            share = operations / median(trial.seconds for trial in own) / matrix_rate
            overhead = ""
            if "no relay" in trials:
                excess = [100 * (ratio - 1) for ratio in _ratio(own, trials["no relay"])]
                overhead = _spread(excess, "{:+.0f}", "%")
            ratios = (_ratio(trials[side], own) for side in ("paper", line.careful))
            shown = (_spread(ratio, "{:.1f}", "x") for ratio in ratios)
            rows.append([line.title, f"{target:g}x", *shown, f"{share:.0%}", overhead])
    header = ["Work", "Target", "Against the paper", "Against a careful loop"]
    header += ["Of matrix rate", "Relay's overhead"]
    notes = [
        "Ratios of median times (the lowest to the highest for any two trials).",
        f"A large matrix product runs at {matrix_rate / 1e9:,.0f} GFLOP/s here.",
    ]
    return Table("Speed", header, rows, notes=notes)


def trial_table(outcomes: Sequence[Outcome]) -> Table:
    rows = []
    for contest, work, real_data, _, trials in outcomes:
        turns = sum(len(dialogue.turns) for dialogue in work.dialogues)
        backbone = work.backbone.name + " in NF4" * work.backbone.quantize
        about = f"{backbone}, {turns} {'real' if real_data else 'generated'} turns"
        for name, side in trials.items():
            rows.append(
                [
                    contest.name,
                    about,
                    f"{name} ({len(side)})",
                    _spread([turns / trial.seconds for trial in side], "{:.1f}"),
                    f"{max(trial.peak_bytes for trial in side) / 1e9:.1f}",
                    _disagreement(side[0], trials["ours"][0]) if name != "ours" else "",
                ]
            )
    header = ["Contest", "On", "Side (trials)", "Turns a second", "Peak GB", "Differs from ours by"]
    notes = ["The median (lowest to highest). The last column is the largest gap in a probability."]
    return Table("Trials", header, rows, 3, notes)


def _ratio(first: Sequence[Trial], second: Sequence[Trial]) -> list[float]:
    """Of their times: the lowest for any two trials, that of the medians, and the highest."""
    above, below = ([trial.seconds for trial in side] for side in (first, second))
    return [min(above) / max(below), median(above) / median(below), max(above) / min(below)]


def _spread(values: Sequence[float], form: str, unit: str = "") -> str:
    middle, low, high = (form.format(pick(values)) for pick in (median, min, max))
    return f"{middle}{unit} ({low} to {high})"


def _disagreement(one: Trial, other: Trial) -> str:
    if one.probabilities is None or other.probabilities is None:
        return ""
    return f"{np.abs(np.subtract(one.probabilities, other.probabilities)).max():.0e}"
