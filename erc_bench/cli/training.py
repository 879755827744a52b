"""`erc-bench train`, `check` and `dashboard`."""

import argparse
import os
import sys
from collections.abc import Sequence

_PATHS = ("data.train", "data.dev", "data.test", "data.folder", "backbone.name", "results_dir")


def add_commands(commands: argparse._SubParsersAction) -> None:
    # Only for the list of commands: Hydra reads the arguments of `train` itself.
    commands.add_parser("train", help="train and score one run, or with -m a sweep")

    check = commands.add_parser("check", help="check that a method keeps the benchmark's contract")
    check.add_argument("overrides", metavar="SETTING", nargs="+", help="as for train: model=NAME")
    check.add_argument("--config-dir", help="a folder with your own model/NAME.yaml")
    check.set_defaults(run=_check)

    dashboard = commands.add_parser("dashboard", help="publish the W&B dashboard")
    dashboard.add_argument("--entity", required=True, help="your W&B user or team")
    dashboard.add_argument("--project", default="erc-bench", help="default: erc-bench")
    dashboard.set_defaults(run=_dashboard)


def train(arguments: Sequence[str]) -> None:
    from erc_bench.training.entry import main

    sys.argv = ["erc-bench train", *map(_quoted_if_needed, arguments)]
    main()


def _quoted_if_needed(argument: str) -> str:
    """Hydra's grammar has no place for names such as `données.csv` or `chats (1).csv`."""
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import Quote, QuotedString
    from hydra.errors import HydraException

    name, _, value = argument.partition("=")
    if name.lstrip("+") not in _PATHS:
        return argument
    try:
        if not (value and os.path.lexists(value)):  # else it may be a sweep, or quoted already
            OverridesParser.create().parse_overrides([argument])
            return argument
    except HydraException:
        pass
    return f"{name}={QuotedString(value, Quote.double).with_quotes()}"


def _check(options: argparse.Namespace) -> None:
    from erc_bench.checks.command import run_checks
    from erc_bench.training.composition import configure

    failed = 0
    for promise, kept in run_checks(configure(options.overrides, options.config_dir)):
        print(f"{'ok' if kept else 'FAILED':<6}  {promise}", flush=True)
        failed += not kept
    if failed:
        sys.exit(f"{failed} of the checks failed.")


def _dashboard(options: argparse.Namespace) -> None:
    from erc_bench.training.dashboard import publish

    print(publish(options.entity, options.project))
