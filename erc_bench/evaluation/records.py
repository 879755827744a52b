"""What a finished run leaves in `result.json` and `predictions.jsonl`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ValidationError

from erc_bench.dialogue import Dialogue, LabelSet
from erc_bench.errors import UserError
from erc_bench.evaluation.metrics import scores
from erc_bench.files import atomically

FORMAT_VERSION = 1
RESULT = "result.json"
PREDICTIONS = "predictions.jsonl"


class Metrics(BaseModel):
    """One split's scores, in percent."""

    weighted_f1: float
    macro_f1: float
    micro_f1: float
    accuracy: float
    headline: float
    invalid: float  # the share of generations that were no label
    turns: int
    confusion: list[list[int]]

    @classmethod
    def of(cls, confusion: ArrayLike, labels: LabelSet) -> Self:
        matrix = np.asarray(confusion)
        turns = int(matrix.sum())
        return cls(
            **{name: float(value) for name, value in scores(matrix, labels).items()},
            invalid=100 * int(matrix[:, -1].sum()) / max(turns, 1),
            turns=turns,
            confusion=matrix.tolist(),
        )


class SplitMetrics(BaseModel):
    dev: Metrics | None
    test: Metrics | None


class DataRecord(BaseModel):
    labels: LabelSet
    edition: str | None  # null for a dataset that has only one
    standard: bool  # false unless every split read is the published one
    hashes: dict[str, str]  # split -> hash of its dialogues, for the splits that were read


class Cost(BaseModel):
    trainable_parameters: int
    tokens_per_turn: float
    memory_bytes_per_dialogue: float  # the mean size of a scored dialogue's last memory
    train_turns_per_second: float
    score_turns_per_second: float
    peak_memory_bytes: int  # of the GPU if one was used, else of the process
    seconds: float


class Record(BaseModel):
    format_version: int = FORMAT_VERSION
    id: str
    model: str
    data: str
    backbone: str
    recipe: str
    protocol: str
    seed: int
    limited: bool
    resumed_from_step: int
    epoch: int  # the one whose weights were kept, counted from 1
    dev_by_epoch: list[float]  # the headline metric
    metrics: SplitMetrics
    dataset: DataRecord
    backbone_revision: str
    method_source: str
    ranks: int
    config: dict[str, Any]  # every setting that affects the result, nested as in conf/
    overrides: dict[str, Any]  # those that differ from the defaults, by their dotted names
    cost: Cost
    diagnostics: dict[str, float]  # figures particular to the method
    versions: dict[str, str]
    hardware: dict[str, str]

    def write(self, folder: Path) -> None:
        with atomically(folder / RESULT) as draft:
            draft.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / RESULT
        if not path.is_file():
            raise UserError(f"{folder} is not a finished run: it has no {RESULT}.")
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise UserError(f"{path} was written by a newer erc-bench. Upgrade to read it.")
            return cls.model_validate(content)
        except ValidationError as error:
            fields = ", ".join(".".join(map(str, fault["loc"])) for fault in error.errors())
            raise UserError(f"{path} is damaged: {fields} missing or wrong.") from None
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged: {error!r}.") from None


class ScoredTurn(BaseModel):
    """A line of `predictions.jsonl`. It never holds dialogue text."""

    dialogue: str
    turn: int
    speaker: str
    gold: str
    predicted: str | None  # null for an invalid generation
    probabilities: dict[str, float] | None  # null under free decoding

    @classmethod
    def of(
        cls,
        dialogue: Dialogue,
        turn: int,
        predicted: str | None,
        probabilities: dict[str, float] | None = None,
    ) -> Self:
        speaker, _, gold = dialogue.turns[turn]
        assert gold is not None, "only labelled turns are scored"
        return cls(
            dialogue=dialogue.id,
            turn=turn,
            speaker=speaker,
            gold=gold,
            predicted=predicted,
            probabilities=probabilities,
        )


def write_predictions(folder: Path, turns: Iterable[ScoredTurn]) -> None:
    with atomically(folder / PREDICTIONS) as draft:
        draft.write_text("".join(f"{turn.model_dump_json()}\n" for turn in turns), "utf-8")
