"""Finding and reading finished runs."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from erc_bench.data.readers.cells import id_order
from erc_bench.data.readers.source import read_bytes
from erc_bench.errors import UserError
from erc_bench.evaluation.records import PREDICTIONS, RESULT, Metrics, Record, ScoredTurn
from erc_bench.settings import dotted

Split = Literal["dev", "test"]

EXTERNAL = "external"  # the protocol of predictions that were made elsewhere and scored here


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    record: Record

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The config by dotted names, without the seed."""
        return {name: value for name, value in dotted(self.record.config).items() if name != "seed"}

    @property
    def has_predictions(self) -> bool:
        return (self.folder / PREDICTIONS).is_file()

    def was_scored(self, split: Split) -> bool:
        return getattr(self.record.metrics, split) is not None

    def metrics(self, split: Split) -> Metrics:
        if not self.was_scored(split):
            raise UserError(f"{self.folder} has no {split} scores.")
        return getattr(self.record.metrics, split)

    def predictions(self) -> list[ScoredTurn]:
        """The scored test turns in the dataset's order, read anew: a sweep's would be large."""
        path = self.folder / PREDICTIONS
        turns = []
        for number, line in enumerate(read_bytes(path).splitlines(), start=1):
            try:
                turns.append(ScoredTurn.model_validate_json(line))
            except ValidationError:
                raise UserError(f"{path} is damaged at line {number}.") from None
        # This is the order that the data's hash is taken in, so runs with one hash line up even
        # if their copies of the data give the dialogues other ids.
        ids = sorted({turn.dialogue for turn in turns}, key=id_order)
        rank = {name: index for index, name in enumerate(ids)}
        return sorted(turns, key=lambda turn: (rank[turn.dialogue], turn.turn))


def load_runs(directory: str | Path) -> list[Run]:
    """Every finished run in or below `directory`. Hidden folders hold no runs."""
    if not Path(directory).is_dir():
        raise UserError(f"{directory} is not a folder.")
    runs = read_runs(_run_folders(Path(directory)))
    if not runs:
        raise UserError(f"There is no finished run (a folder with a {RESULT}) below {directory}.")
    return runs


def read_runs(folders: Iterable[Path]) -> list[Run]:
    """Read all of `folders`, or name every one that cannot be read."""
    runs, faults = [], []
    for folder in folders:
        try:
            runs.append(Run(folder, _checked_record(folder)))
        except (UserError, OSError) as error:
            faults.append(str(error))
    if faults:
        way_out = "To go on without a run, move it away or start its folder's name with a dot."
        raise UserError("\n".join([*faults, way_out]))
    return runs


def _checked_record(folder: Path) -> Record:
    record = Record.read(folder)
    classes = len(record.dataset.labels.names)
    for metrics in filter(None, (record.metrics.dev, record.metrics.test)):
        fits = [len(row) for row in metrics.confusion] == [classes + 1] * classes
        if not fits or not np.isfinite([*metrics.model_dump(exclude={"confusion"}).values()]).all():
            raise UserError(f"{folder / RESULT} is damaged: its metrics are malformed.")
    return record


def _run_folders(directory: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UserError(f"Cannot look for runs in {error.filename}: {error.strerror}.")

    visited = set()  # a link may lead back up the tree
    for name, children, files in os.walk(directory, onerror=refuse, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:
            children.clear()
            continue
        visited.add(folder.resolve())
        children[:] = sorted(child for child in children if not child.startswith("."))
        if RESULT in files:
            yield folder
