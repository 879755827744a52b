"""`python -m benchmarks.shapes RUN...`: trained models on input of unusual shapes."""

import argparse
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter

import erc_bench
from benchmarks.dialogues import training_split
from erc_bench.dialogue import Dialogue, Turn
from erc_bench.evaluation.formats import Table, as_markdown
from erc_bench.evaluation.records import Record
from erc_bench.predictor import Predictor
from erc_bench.quiet import quieten_libraries

TURNS = 2000
_JOINED = 15  # turns that make one long turn


def shapes(turns: Sequence[Turn]) -> dict[str, list[Dialogue]]:
    """The same turns, cut into dialogues in several ways."""
    mixed = [
        turn._replace(text=" ".join(each.text for each in turns[index : index + _JOINED]))
        if index % 10 == 5
        else turn
        for index, turn in enumerate(turns)
    ]
    return {
        "1 turn": _cut(turns, 1),
        "10 turns": _cut(turns, 10),
        f"{len(turns):,} turns": _cut(turns, len(turns)),
        "10 turns, one long": _cut(mixed, 10),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.shapes", description=__doc__)
    parser.add_argument("runs", metavar="RUN", type=Path, nargs="+", help="a finished run's folder")
    parser.add_argument("--seconds", type=float, default=4, help="for each cell (default: 4)")
    options = parser.parse_args(arguments)
    quieten_libraries()

    source = (turn for dialogue in training_split("meld").dialogues for turn in dialogue.turns)
    turns = list(islice(cycle(source), TURNS))
    inputs = shapes(turns)
    rows = []
    for folder in options.runs:
        record, model = Record.read(folder), erc_bench.load(folder)
        next(model.stream(_cut(turns[-20:], 10)))  # to warm up
        works = [*map(model.stream, inputs.values()), _live(model, _cut(turns, 10))]
        rates = (_rate(work, options.seconds) for work in works)
        rows.append([record.model, record.backbone, *(f"{rate:,.1f}" for rate in rates)])
    header = ["Model", "Backbone", *inputs, "10 turns, live"]
    print(as_markdown([Table("Turns a second, in dialogues of", header, rows, 2)], []))


def _cut(turns: Sequence[Turn], length: int) -> list[Dialogue]:
    return [Dialogue(str(i), tuple(turns[i : i + length])) for i in range(0, len(turns), length)]


def _live(model: Predictor, dialogues: Sequence[Dialogue]) -> Iterator[object]:
    for dialogue in dialogues:
        chat = model.conversation()
        yield from (chat.add(turn.speaker, turn.text) for turn in dialogue.turns)


def _rate(predictions: Iterator[object], seconds: float) -> float:
    """Turns a second, over the first pass and those that end within `seconds` of it."""
    start = perf_counter()
    arrivals: list[float] = []
    for _ in predictions:
        elapsed = perf_counter() - start
        if arrivals and elapsed > arrivals[0] + seconds:
            break
        arrivals.append(elapsed)
    return len(arrivals) / arrivals[-1]


if __name__ == "__main__":
    main()
