"""`erc-bench data` and `erc-bench fetch`."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from erc_bench.errors import UserError

if TYPE_CHECKING:
    from erc_bench.data.readers.columns import Columns

COLUMNS = {
    "dialogue": "the dialogue's id",
    "turn": "the turn's position in its dialogue",
    "speaker": "who speaks",
    "text": "what is said",
    "label": "the emotion",
}
DATASET_OPTIONS = {
    "edition": "which edition of IEMOCAP: dialogxl or diarelay",
    "folder": "the folder that holds your copy",
    "train": "a file to read as the training split",
    "dev": "a file to read as the dev split",
    "test": "a file to read as the test split",
}

Summary = dict[str, Any]


def add_commands(commands: argparse._SubParsersAction) -> None:
    data = commands.add_parser("data", help="show what is read from a dataset or a file")
    data.add_argument("source", metavar="NAME|FILE", help="a dataset, a file, or - for stdin")
    data.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_dataset_options(data)
    add_column_options(data)
    data.set_defaults(run=_show)

    fetch = commands.add_parser("fetch", help="cache datasets and backbones for use offline")
    fetch.add_argument("names", metavar="NAME", nargs="+", help="a dataset or a backbone")
    fetch.set_defaults(run=_fetch)


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("for a dataset, as data.* in training")
    for name, meaning in DATASET_OPTIONS.items():
        group.add_argument(f"--{name}", help=meaning)


def dataset_options(options: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in DATASET_OPTIONS if (value := getattr(options, name))}


def add_column_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("columns, if their names are not the usual ones")
    for role, meaning in COLUMNS.items():
        group.add_argument(f"--{role}-column", metavar="NAME", help=meaning)


def columns_of(options: argparse.Namespace) -> "Columns":
    from erc_bench.data.readers.columns import Columns

    return Columns(**{role: getattr(options, f"{role}_column") for role in COLUMNS})


def _fetch(options: argparse.Namespace) -> None:
    from erc_bench.data import catalogue
    from erc_bench.data.corpus import load_corpus
    from erc_bench.data.locating import locate

    for name in options.names:
        if name in catalogue.names():
            settings = catalogue.named(name)
            print(f"{load_corpus(settings).title}: {locate(settings, 'train')}")
        else:
            from erc_bench.methods.backbones import hub

            print(f"{name}: {hub.fetch(name)}")


def _show(options: argparse.Namespace) -> None:
    from erc_bench.data import catalogue
    from erc_bench.data.reading import read_dialogues
    from erc_bench.data.summary import summarise

    given = dataset_options(options)
    path, datasets = Path(options.source), ", ".join(catalogue.names())
    if options.source in catalogue.names():
        title, summaries = _dataset(options.source, given | {"columns": columns_of(options)})
        printed = summaries
    elif options.source != "-" and not path.exists():
        raise UserError(f"{path} is neither a file nor one of the datasets: {datasets}.")
    elif given:
        raise UserError(f"--{min(given)} applies to a dataset ({datasets}), not to a file.")
    else:
        printed = summarise(read_dialogues(path, columns_of(options)))
        title, summaries = options.source, {"": printed}
    print(json.dumps(printed, indent=1) if options.json else f"{title}\n{_table(summaries)}")


def _dataset(name: str, overrides: dict[str, Any]) -> tuple[str, dict[str, Summary]]:
    from erc_bench.data.catalogue import named
    from erc_bench.data.corpus import is_published, load_corpus
    from erc_bench.data.summary import copies, summarise

    settings = named(name, **overrides)
    corpus = load_corpus(settings)
    if settings.note:
        print(settings.note, file=sys.stderr)
    return corpus.title, {
        split: summarise(dialogues, corpus.labels.names)
        | {
            "also_in": {
                other: copies(dialogues, others)
                for other, others in corpus.splits.items()
                if other != split
            },
            "edition": corpus.edition,
            "standard": is_published(settings, split, corpus.hashes[split]),
            "hash": corpus.hashes[split],
        }
        for split, dialogues in corpus.splits.items()
    }


def _table(summaries: dict[str, Summary]) -> str:
    from tabulate import tabulate

    columns = [dict(_cells(summary)) for summary in summaries.values()]
    headings = dict.fromkeys(heading for column in columns for heading in column)
    rows = [[heading, *(column.get(heading, "") for column in columns)] for heading in headings]
    alignment = ["left", *["right"] * len(columns)]
    return tabulate(rows, ["", *summaries], colalign=alignment, disable_numparse=True)


def _cells(summary: Summary) -> Iterator[tuple[str, str]]:
    for name in ("dialogues", "turns", "labelled"):
        yield name, str(summary[name])
    for label, count in summary["labels"].items():
        yield f"labelled {label}", _share(count, summary["labelled"])
    yield "speakers", str(summary["speakers"])
    for name in ("turns_per_dialogue", "words_per_turn"):
        spread = " / ".join(f"{value:g}" for value in summary[name].values())
        yield f"{name.replace('_', ' ')}: mean / median / max", spread
    yield "emotion shifts", _share(*summary["emotion_shifts"].values())
    if "hash" in summary:
        yield "standard", "yes" if summary["standard"] else "no"
        yield "hash", summary["hash"][:12]
        for other, counts in summary["also_in"].items():
            yield f"dialogues also in {other}: exact / near", " / ".join(map(str, counts.values()))


def _share(part: int, whole: int) -> str:
    return f"{part} ({part / max(whole, 1):.1%})"
