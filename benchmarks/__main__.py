"""`make bench`"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.contests import CONTESTS
from benchmarks.tables import ratio_table, trial_table
from benchmarks.timing import Bench, apart, matrix_rate
from erc_bench.devices import best_device
from erc_bench.evaluation.formats import as_markdown
from erc_bench.training.meters import hardware, versions


def main(arguments: Sequence[str] | None = None) -> None:
    names = [contest.name for contest in CONTESTS]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks", description="Time erc-bench beside the papers' procedures."
    )
    parser.add_argument("--only", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--repeats", type=_positive, default=3, help="rounds (default: 3)")
    parser.add_argument(
        "--scale", type=_positive, help="times the dialogues (default: GPU 4, CPU 1)"
    )
    parser.add_argument("--seed", type=int, default=0, help="chooses the dialogues (default: 0)")
    parser.add_argument("--toy", action="store_true", help="tiny models, to try the benchmark out")
    options = parser.parse_args(arguments)

    device = best_device()
    scale = options.scale or (4 if device.type == "cuda" else 1)
    with TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), device, options.repeats, scale, options.seed, options.toy)
        outcomes = [bench.run(contest) for contest in CONTESTS if contest.name in options.only]
    facts = apart(hardware, device) | versions()
    tables = [ratio_table(outcomes, apart(matrix_rate, device)), trial_table(outcomes)]
    print(as_markdown(tables, [", ".join(f"{name} {value}" for name, value in facts.items())]))


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


if __name__ == "__main__":
    main()
