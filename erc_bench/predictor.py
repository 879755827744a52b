"""Labelling conversations with a trained model, on the code path that training scores with."""

import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Self

import torch

from erc_bench import conversation_state
from erc_bench.data.module import encode_dialogues
from erc_bench.data.readers.cells import clean_id, clean_text
from erc_bench.data.readers.rows import MAX_TURN_CHARACTERS
from erc_bench.data.stream import places, scoring_passes
from erc_bench.devices import (
    compute_dtype,
    default_precision,
    default_token_budget,
    named_device,
    reusing_memory,
)
from erc_bench.dialogue import Dialogue, Turn
from erc_bench.errors import UserError
from erc_bench.evaluation.records import Record
from erc_bench.methods import saving
from erc_bench.methods.base import Chunks, Method
from erc_bench.methods.memory import Memory, MemoryStore
from erc_bench.quiet import no_progress_bars

_TURNS_ENCODED_TOGETHER = 4096


@dataclass(frozen=True)
class Prediction:
    label: str | None  # None for a generation that is no label
    probabilities: dict[str, float] | None  # None under free decoding
    shortened: bool = False  # the turn was too long to be read whole


class Predictor:
    def __init__(self, method: Method, fingerprint: str) -> None:
        method.prepare_to_predict()
        self.method, self.fingerprint = method, fingerprint
        self.labels = method.labels.names
        self.token_budget = default_token_budget(method.device, training=False)
        self._dtype = compute_dtype(default_precision(method.device))
        self._one_pass_at_a_time = threading.Lock()  # a pass may put hooks on the shared model

    @classmethod
    def load(
        cls,
        folder: Path,
        device: str | None = None,
        backbone: str | Path | None = None,
        own_class: type[Method] | None = None,
    ) -> Self:
        Record.read(folder)  # it is written last, so without it the model may be half written
        place = named_device(device)
        dtype = compute_dtype(default_precision(place))
        with no_progress_bars(), torch.random.fork_rng(devices=[]):
            method, saved = saving.load_model(
                folder / saving.FOLDER, place, dtype, own_class, backbone
            )
        return cls(method, saved.fingerprint)

    def predict(self, dialogues: Iterable[Iterable[Mapping[str, str]]]) -> list[list[Prediction]]:
        """For each dialogue, a list of `{"speaker": ..., "text": ...}`, a prediction a turn."""
        checked = [
            Dialogue(str(number), tuple(_turns_of(dialogue, f"Dialogue {number}")))
            for number, dialogue in enumerate(_as_list(dialogues, "The input", "dialogues"))
        ]
        predictions = (prediction for _, _, prediction in self.stream(checked))
        results = [list(islice(predictions, len(dialogue.turns))) for dialogue in checked]
        if shortened := sum(prediction.shortened for result in results for prediction in result):
            warnings.warn(f"{shortened} over-long turns were shortened.", stacklevel=2)
        return results

    def conversation(self, state: str | Path | None = None) -> "Conversation":
        """A new conversation, or the one that `Conversation.save` wrote to the file `state`."""
        if state is None:
            return Conversation(self, {})
        return Conversation(self, conversation_state.read(Path(state), self.fingerprint))

    def stream(self, dialogues: Iterable[Dialogue]) -> Iterator[tuple[Dialogue, int, Prediction]]:
        """Each turn's dialogue, number and prediction, in order, as soon as its pass is done."""
        for group in _groups(dialogues):
            encoded = encode_dialogues(self.method, group)
            lengths, store = [len(turns) for turns in encoded], MemoryStore()
            costs = enumerate(map(self.method.token_costs, encoded))
            for chunks in scoring_passes(costs, self.token_budget):
                turns = [encoded[index][start:stop] for index, start, stop in chunks]
                predictions, memory = self.score(turns, store.recall(chunks))
                store.keep(chunks, memory, lengths)
                for (index, turn), prediction in zip(places(chunks), predictions, strict=True):
                    yield group[index], turn, prediction

    @reusing_memory()
    @torch.inference_mode()
    def score(
        self, chunks: Chunks, memory: Sequence[Memory]
    ) -> tuple[list[Prediction], list[Memory]]:
        mixed = self._dtype != torch.float32
        autocast = torch.autocast(self.method.device.type, torch.bfloat16, enabled=mixed)
        with self._one_pass_at_a_time, autocast:
            scores, after = self.method(chunks, memory)
        turns = (turn for chunk in chunks for turn in chunk)
        named = zip(scores.named(self.method.labels), turns, strict=True)
        return [Prediction(label, p, turn.shortened) for (label, p), turn in named], after


class Conversation:
    """A live conversation. It holds only its own memory, so many can share one model."""

    def __init__(self, predictor: Predictor, memory: Memory) -> None:
        self._predictor, self._memory = predictor, memory

    def add(self, speaker: str, text: str) -> Prediction:
        """Label the next turn. After an error, the conversation is as it was."""
        turn = _checked_turn({"speaker": speaker, "text": text}, "The turn")
        encoded = self._predictor.method.encode([turn])
        (prediction,), (memory,) = self._predictor.score([encoded], [self._memory])
        if prediction.shortened:
            warnings.warn("1 over-long turn was shortened.", stacklevel=2)
        self._memory = memory
        return prediction

    def save(self, path: str | Path) -> None:
        conversation_state.write(Path(path), self._memory, self._predictor.fingerprint)


def _groups(dialogues: Iterable[Dialogue]) -> Iterator[list[Dialogue]]:
    group: list[Dialogue] = []
    turns = 0
    for dialogue in dialogues:
        group.append(dialogue)
        turns += len(dialogue.turns)
        if turns >= _TURNS_ENCODED_TOGETHER:
            yield group
            group, turns = [], 0
    yield group


def _as_list(values: Any, name: str, of: str) -> list[Any]:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise UserError(f"{name} must be a list of {of}, not {type(values).__name__}.")
    return list(values)


def _turns_of(dialogue: Any, name: str) -> Iterator[Turn]:
    for number, turn in enumerate(_as_list(dialogue, name, "turns")):
        yield _checked_turn(turn, f"{name}, turn {number}")


def _checked_turn(turn: Any, name: str) -> Turn:
    """The turn as it would be read from a file."""
    for field in ("speaker", "text"):
        if not isinstance(turn, Mapping) or field not in turn:
            raise UserError(f'{name} has no "{field}". A turn is {{"speaker": ..., "text": ...}}.')
        value = turn[field]
        if not isinstance(value, str):
            raise UserError(f'{name}: "{field}" must be a string, not {type(value).__name__}.')
        if len(value) > MAX_TURN_CHARACTERS:
            raise UserError(f'{name}: "{field}" is over {MAX_TURN_CHARACTERS:,} characters long.')
        try:
            value.encode()
        except UnicodeEncodeError:
            raise UserError(f'{name}: "{field}" holds half of a surrogate pair.') from None
    return Turn(clean_id(turn["speaker"]), clean_text(turn["text"]))
