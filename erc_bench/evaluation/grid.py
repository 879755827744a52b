"""Runs arranged as methods by datasets, with the seeds of each cell together."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from erc_bench.evaluation.metrics import Array
from erc_bench.evaluation.rows import (
    Column,
    Family,
    Row,
    bracketed,
    columns_of,
    grouped,
    rows_of,
    spelled,
)
from erc_bench.evaluation.runs import Run, Split

# A sweep over a few settings reads best with all of them in every row; a study of many
# ablations, with only what each row changes.
MOST_SETTINGS_SPELLED_OUT = 3


@dataclass(frozen=True, eq=False)
class Cell:
    row: Row
    column: Column
    name: str  # the row's, without what all rows have in common
    runs: tuple[Run, ...]  # one for each seed
    split: Split
    metric: str

    @property
    def scores(self) -> Array:
        return np.array([getattr(run.metrics(self.split), self.metric) for run in self.runs])

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    @property
    def deviation(self) -> float | None:
        """The sample standard deviation between seeds, which one seed does not have."""
        return float(self.scores.std(ddof=1)) if len(self.runs) > 1 else None

    @property
    def confusions(self) -> Array:
        """`[seeds, labels, labels + 1]`"""
        return np.array([run.metrics(self.split).confusion for run in self.runs], dtype=float)


@dataclass(frozen=True)
class Grid:
    split: Split
    cells: list[Cell]  # in the order of the rows
    settings: dict[Row, list[str]]  # what tells each row from the others
    shared: list[str]  # the settings that all rows have
    repeats: list[str]  # a note for each seed that was found more than once

    @property
    def columns(self) -> dict[Column, list[Cell]]:
        columns = grouped(self.cells, lambda cell: cell.column)
        return dict(sorted(columns.items(), key=lambda entry: entry[0].title))

    @classmethod
    def of(cls, runs: Sequence[Run], split: Split = "test", metric: str = "headline") -> Self:
        """Arrange those of `runs` that were scored on `split`."""
        columns = columns_of([run for run in runs if run.was_scored(split)], split)
        rows = grouped(columns, rows_of(columns).__getitem__)
        settings, shared = _describe(rows)
        several_backbones = len({row.family.backbone for row in rows} - {""}) > 1
        cells, repeats = [], []
        for row in settings:
            backbone = [row.family.backbone] if several_backbones else []
            name = " ".join(filter(None, [row.family.model, *backbone, *settings[row]]))
            for column, alike in grouped(rows[row], columns.__getitem__).items():
                seeds = sorted(grouped(alike, lambda run: run.record.seed).items())
                counted = tuple(_one_of(copies) for _, copies in seeds)
                chosen = column.labels.headline if metric == "headline" else metric
                cells.append(Cell(row, column, name, counted, split, chosen))
                repeats += [
                    f"Seed {seed} of {name} on {column.title} is in {len(copies)} folders, "
                    "and counts once."
                    for seed, copies in seeds
                    if len(copies) > 1
                ]
        return cls(split, cells, settings, shared, repeats)


def _one_of(copies: list[Run]) -> Run:
    """Never by score: the first, preferring one that still has its predictions."""
    return max(copies, key=lambda run: run.has_predictions)


def _describe(rows: dict[Row, list[Run]]) -> tuple[dict[Row, list[str]], list[str]]:
    """The rows in order, each with the settings that are its own; and those that all share."""
    settings = {}
    for family, siblings in grouped(rows, lambda row: row.family).items():
        common = set.intersection(*(set(row.overrides) for row in siblings))
        swept = {name for row in siblings for name, _ in set(row.overrides) - common}
        spelled_out = swept if len(swept) <= MOST_SETTINGS_SPELLED_OUT else set()
        for row in siblings:
            values = {name: _default(name, rows[row]) for name in spelled_out} | dict(row.overrides)
            typed = [f"{name}={value}" for name, value in sorted(values.items())]
            settings[row] = [*_choices(family), *typed, *bracketed(row.marks)]
    first = next(iter(settings.values()), [])
    # Marks stay in their rows, where nobody can miss them.
    shared = [
        word
        for word in first
        if not word.startswith("[") and all(word in words for words in settings.values())
    ]
    order = sorted(settings, key=lambda row: (row.family, [*map(_natural, settings[row])]))
    return {row: [word for word in settings[row] if word not in shared] for row in order}, shared


def _choices(family: Family) -> list[str]:
    choices = {"protocol": family.protocol, "recipe": family.recipe}
    return [f"{name}={value}" for name, value in choices.items() if value]


def _default(name: str, runs: list[Run]) -> str:
    values = {spelled(run.settings.get(name)) for run in runs}
    return values.pop() if len(values) == 1 else "default"  # it depends on the dataset


def _natural(word: str) -> tuple[str, float]:
    """A sort key that puts `rank=8` before `rank=16`."""
    numeric = re.fullmatch(r"(.*=)(-?\d+\.?\d*(?:e[-+]?\d+)?)", word)
    return (numeric[1], float(numeric[2])) if numeric else (word, 0)
