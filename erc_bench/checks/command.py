"""`erc-bench check`: every check, on a toy backbone of the kind that the job names."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from erc_bench.checks.behaviour import CHECKS
from erc_bench.checks.subject import Subject
from erc_bench.checks.toys import ARCHITECTURES, train_tokenizer, write_toy
from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.quiet import quieten_libraries
from erc_bench.training.plan import checked_outline
from erc_bench.training.settings import Job


def run_checks(job: Job) -> Iterator[tuple[str, bool]]:
    """What each check asks, and whether the job's method passes it."""
    quieten_libraries()
    architecture = ARCHITECTURES[checked_outline(job).kind]
    corpus = load_corpus(named("sample"), ["train"])
    texts = (turn.text for dialogue in corpus.splits["train"] for turn in dialogue.turns)
    with TemporaryDirectory() as folder:
        backbone = write_toy(Path(folder), architecture, train_tokenizer(texts, 800))
        subject = Subject(job, backbone, corpus)
        for check in CHECKS:
            yield check.__name__.replace("_", " "), check(subject)
