"""Train and score: `python run.py model=dialogxl data=meld`. The same as `erc-bench train`."""

from erc_bench.training.entry import main

if __name__ == "__main__":
    main()
