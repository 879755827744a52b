"""`erc-bench report` and `erc-bench score`."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from erc_bench.cli.data import add_dataset_options, dataset_options
from erc_bench.dialogue import Headline
from erc_bench.errors import UserError

if TYPE_CHECKING:
    from erc_bench.data.corpus import Corpus
    from erc_bench.evaluation.records import ScoredTurn


def add_commands(commands: argparse._SubParsersAction) -> None:
    _add_report(commands)
    _add_score(commands)


def _add_report(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "report",
        help="tables and plots from every run below a folder",
        description="Print the table of scores, and write it as Markdown, LaTeX, CSV and HTML.",
    )
    parser.add_argument("directory", type=Path, metavar="DIR", help="a folder with runs below it")
    parser.add_argument(
        "--split",
        choices=("test", "dev"),
        default="test",
        help="dev also ranks the settings of a sweep (default: test)",
    )
    parser.add_argument(
        "--metric",
        choices=("headline", *get_args(Headline)),
        default="headline",
        help="default: headline, each dataset's own",
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="test only against this model or row (default: all pairs)",
    )
    parser.add_argument("--out", type=Path, help="where the files go (default: DIR/report)")
    parser.set_defaults(run=_report)


def _add_score(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "score",
        help="score anyone's predictions",
        description="Score a file with the dialogue, turn and predicted label of each turn.",
    )
    parser.add_argument("file", type=Path, metavar="FILE", help="JSON Lines or a table; - is stdin")
    parser.add_argument("--data", metavar="NAME", required=True, help="the dataset")
    parser.add_argument("--split", choices=("test", "dev"), default="test", help="default: test")
    parser.add_argument("--column", default="predicted", help="of the labels (default: predicted)")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    add_dataset_options(parser)
    saving = parser.add_argument_group("saving test predictions, to join reports")
    saving.add_argument("--name", help="the system's name in tables; nothing is saved without it")
    saving.add_argument("--backbone", help="its backbone, for the tables")
    saving.add_argument("--seed", type=int, help="which of its runs this is (default: 0)")
    saving.add_argument("--into", type=Path, metavar="DIR", help="default: runs")
    parser.set_defaults(run=_score)


def _report(options: argparse.Namespace) -> None:
    from erc_bench.evaluation.report import Report
    from erc_bench.evaluation.runs import load_runs

    runs = load_runs(options.directory)
    report = Report.of(runs, options.split, options.metric, options.baseline)
    name = options.split if options.metric == "headline" else f"{options.split}-{options.metric}"
    paths = report.write(options.out or options.directory / "report", name)
    print(report.text(), "", *(f"Wrote {path}" for path in paths), sep="\n")


def _score(options: argparse.Namespace) -> None:
    from erc_bench.data.catalogue import named
    from erc_bench.data.corpus import load_corpus
    from erc_bench.evaluation import external
    from erc_bench.evaluation.answers import scored_turns

    saving = _saving(options)
    # A training file of the user's own decides the labels, as it does in their runs.
    splits = ["train", options.split] if options.train else [options.split]
    corpus = load_corpus(named(options.data, **dataset_options(options)), splits)
    turns = scored_turns(options.file, corpus.splits[options.split], corpus.labels, options.column)
    show_scores(turns, corpus, options)
    if saving:
        print(f"Saved as {external.save(turns, corpus, **saving)}", file=sys.stderr)


def show_scores(turns: list["ScoredTurn"], corpus: "Corpus", options: argparse.Namespace) -> None:
    from erc_bench.evaluation import external
    from erc_bench.evaluation.formats import as_text

    metrics = external.measure(turns, corpus)
    if options.json:
        dataset = {"data": corpus.name, "edition": corpus.edition, "standard": corpus.standard}
        about = dataset | {"split": options.split, "labels": corpus.labels.names}
        print(json.dumps(about | metrics.model_dump()))
    else:
        print(as_text(external.metrics_table(metrics, corpus, options.split)))


def _saving(options: argparse.Namespace) -> dict[str, Any] | None:
    if options.name is None:
        if (options.backbone, options.seed, options.into) != (None, None, None):
            raise UserError("--backbone, --seed and --into are for saving, which needs --name.")
        return None
    if not options.name.strip():
        raise UserError("--name is empty.")
    if options.split != "test":
        raise UserError("Only test predictions are saved. Leave out --name to score dev.")
    return {
        "directory": options.into or Path("runs"),
        "name": options.name.strip(),
        "backbone": options.backbone or "",
        "seed": options.seed or 0,
    }
