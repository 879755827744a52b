"""`erc-bench predict`, `chat` and `evaluate`: using a finished run."""

import argparse
import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from erc_bench.cli.data import add_column_options, add_dataset_options, columns_of, dataset_options
from erc_bench.dialogue import Dialogue, LabelSet
from erc_bench.errors import UserError

if TYPE_CHECKING:
    from erc_bench.data.corpus import Corpus
    from erc_bench.predictor import Prediction, Predictor


def add_commands(commands: argparse._SubParsersAction) -> None:
    predict = _command(commands, "predict", "label every turn of a file, as JSON Lines")
    predict.add_argument(
        "file", type=Path, metavar="FILE", nargs="?", default=Path("-"), help="default: - for stdin"
    )
    add_column_options(predict)
    predict.set_defaults(run=_predict)

    _command(commands, "chat", "type turns, see their emotions").set_defaults(run=_chat)

    evaluate = _command(commands, "evaluate", "score a model on other data with the same labels")
    evaluate.add_argument("--data", metavar="NAME|FILE", required=True, help="a dataset or a file")
    evaluate.add_argument("--split", choices=("test", "dev"), default="test", help="default: test")
    evaluate.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_dataset_options(evaluate)
    add_column_options(evaluate)
    evaluate.set_defaults(run=_evaluate)


def _command(
    commands: argparse._SubParsersAction, name: str, about: str
) -> argparse.ArgumentParser:
    parser = commands.add_parser(name, help=about, description=about)
    parser.add_argument("run_folder", type=Path, metavar="RUN", help="a finished run's folder")
    parser.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    parser.add_argument("--backbone", metavar="FOLDER", help="where a frozen backbone has moved")
    return parser


def _predict(options: argparse.Namespace) -> None:
    from erc_bench.data.reading import read_dialogues

    dialogues = read_dialogues(options.file, columns_of(options))
    for dialogue, number, prediction in _labelled(_load(options), dialogues):
        line = {
            "dialogue": dialogue.id,
            "turn": number,
            "speaker": dialogue.turns[number].speaker,
            "text": dialogue.turns[number].text,
            "predicted": prediction.label,
            "probabilities": prediction.probabilities,
        }
        print(json.dumps(line), flush=True)


def _chat(options: argparse.Namespace) -> None:
    from erc_bench.evaluation.formats import printable

    model = _load(options)
    print(
        "Type turns as `NAME: text`. /new starts a new conversation; /quit ends.", file=sys.stderr
    )
    warnings.simplefilter("ignore")  # a shortened turn is marked below
    conversation, count = model.conversation(), 0
    for line in _typed_lines():
        if line == "/new":
            conversation, count = model.conversation(), 0
            print("New conversation.")
            continue
        name, colon, text = f"{line} ".partition(": ")
        speaker, text = (name, text) if colon else ("AB"[count % 2], line)  # as files have it
        try:
            prediction = conversation.add(speaker, text)
        except UserError as error:
            print(f"error: {error}", file=sys.stderr)
            continue
        count += 1
        ranked = sorted((prediction.probabilities or {}).items(), key=lambda pair: -pair[1])
        shown = [f"{speaker}: {prediction.label or 'no label'}  "]
        shown += [f"{label} {probability:.0%}" for label, probability in ranked]
        shown += ["(shortened)"] * prediction.shortened
        print(printable("  ".join(shown)), flush=True)


def _typed_lines() -> Iterator[str]:
    try:
        while (line := input("> " if sys.stdin.isatty() else "").strip()) != "/quit":
            if line:
                yield line
    except (EOFError, KeyboardInterrupt):
        return


def _evaluate(options: argparse.Namespace) -> None:
    from erc_bench.cli.report import show_scores
    from erc_bench.evaluation.records import Record, ScoredTurn

    corpus = _corpus(options, Record.read(options.run_folder).dataset.labels)
    turns = [
        ScoredTurn.of(dialogue, number, prediction.label, prediction.probabilities)
        for dialogue, number, prediction in _labelled(_load(options), corpus.splits[options.split])
        if dialogue.turns[number].label is not None
    ]
    show_scores(turns, corpus, options)


def _corpus(options: argparse.Namespace, labels: LabelSet) -> "Corpus":
    from erc_bench.data.catalogue import named, names
    from erc_bench.data.corpus import load_corpus

    given = dataset_options(options) | {"columns": columns_of(options)}
    if options.data in names() and options.data != "custom":
        settings = named(options.data, **given)
    else:  # a user's file is scored as the run's own data was
        own = {"labels": labels.names, "headline": labels.headline, "background": labels.background}
        file = {} if options.data == "custom" else {options.split: options.data}
        settings = named("custom", **own, **given | file)
    corpus = load_corpus(settings, [options.split])
    if set(corpus.labels.names) != set(labels.names):
        raise UserError(
            f"The model's labels ({', '.join(labels.names)}) are not those of "
            f"{corpus.title} ({', '.join(corpus.labels.names)})."
        )
    return corpus


def _load(options: argparse.Namespace) -> "Predictor":
    from erc_bench import load
    from erc_bench.quiet import quieten_libraries

    quieten_libraries()
    return load(options.run_folder, device=options.device, backbone=options.backbone)


def _labelled(
    model: "Predictor", dialogues: Sequence[Dialogue]
) -> Iterator[tuple[Dialogue, int, "Prediction"]]:
    """`model.stream`, with its progress and the number of shortened turns on standard error."""
    from erc_bench.training.progress import progress_bar

    shortened, total = 0, sum(len(dialogue.turns) for dialogue in dialogues)
    with progress_bar("labelling", "turn", total, delay=1) as bar:
        for dialogue, number, prediction in model.stream(dialogues):
            shortened += prediction.shortened
            bar.update()
            yield dialogue, number, prediction
    if shortened:
        print(f"{shortened:,} over-long turns were shortened.", file=sys.stderr)
