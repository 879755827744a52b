"""Train and score: `python run.py model=dialogxl data=meld`. The same as `erc-bench train`."""

import sys

from erc_bench.cli.training import train

if __name__ == "__main__":
    train(sys.argv[1:])
