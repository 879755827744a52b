"""The `erc-bench` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
import sys
from collections.abc import Sequence

from erc_bench.cli import data, model, report, training
from erc_bench.errors import UserError


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments and arguments[0] == "train":
        training.train(arguments[1:])
        return
    parser = argparse.ArgumentParser(
        prog="erc-bench", description="A benchmark for Emotion Recognition in Conversation."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (training, report, model, data):
        module.add_commands(commands)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
        sys.stdout.flush()
    except UserError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:
        # Python flushes standard output again as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
