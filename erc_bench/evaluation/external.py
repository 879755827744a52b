"""Predictions that were made elsewhere: their scores, and keeping them as a run."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from erc_bench.data.corpus import Corpus
from erc_bench.errors import UserError
from erc_bench.evaluation.formats import Table
from erc_bench.evaluation.metrics import confusion_matrix
from erc_bench.evaluation.outcomes import numbered
from erc_bench.evaluation.records import (
    RESULT,
    Cost,
    DataRecord,
    Metrics,
    Record,
    ScoredTurn,
    SplitMetrics,
    write_predictions,
)
from erc_bench.evaluation.runs import EXTERNAL, Run
from erc_bench.evaluation.tables import METRIC_TITLES


def measure(turns: Sequence[ScoredTurn], corpus: Corpus) -> Metrics:
    labels = corpus.labels
    return Metrics.of(confusion_matrix(*numbered(turns, labels), len(labels.names)), labels)


def metrics_table(metrics: Metrics, corpus: Corpus, split: str) -> Table:
    rows = [[title, f"{getattr(metrics, name):.2f}"] for name, title in METRIC_TITLES.items()]
    notes = [f"The headline is {METRIC_TITLES[corpus.labels.headline]}."]
    if corpus.labels.background:
        notes.append(f"Micro-F1 gives no credit for {corpus.labels.background}.")
    if metrics.invalid:
        notes.append(f"{metrics.invalid:.2f}% of the predictions are empty, and count as wrong.")
    title = f"{corpus.title}, {split}: {metrics.turns:,} turns"
    return Table(title, ["Metric", "Percent"], rows, notes=notes)


def save(
    turns: list[ScoredTurn], corpus: Corpus, directory: Path, name: str, backbone: str, seed: int
) -> Path:
    """Keep test predictions below `directory`, where reports find them. Return their folder."""
    record = _record(measure(turns, corpus), corpus, name, backbone, seed)
    slug = re.sub(r"[^A-Za-z0-9]+", "_", name)[:40]
    folder = directory / EXTERNAL / f"{slug}-{corpus.name}-seed{seed}-{record.id}"
    if (folder / RESULT).exists() and Run(folder, record).predictions() != turns:
        raise UserError(
            f"{folder} holds other predictions of {name} with seed {seed}. "
            "Choose another --seed or --name, or remove that folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_predictions(folder, turns)
        record.write(folder)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}. Try --into.") from None
    return folder


def _record(metrics: Metrics, corpus: Corpus, name: str, backbone: str, seed: int) -> Record:
    """Nothing is known of the training, so its fields are empty. Reports leave out its cost."""
    identity = json.dumps([name, backbone, seed, corpus.name, corpus.hashes["test"]])
    return Record(
        id=hashlib.sha256(identity.encode()).hexdigest()[:12],
        model=name,
        data=corpus.name,
        backbone=backbone,
        protocol=EXTERNAL,
        seed=seed,
        metrics=SplitMetrics(dev=None, test=metrics),
        dataset=DataRecord.model_validate(corpus, from_attributes=True),
        recipe="",
        limited=False,
        resumed_from_step=0,
        epoch=0,
        dev_by_epoch=[],
        backbone_revision="",
        method_source="",
        ranks=0,
        config={},
        overrides={},
        cost=Cost.model_validate(dict.fromkeys(Cost.model_fields, 0)),
        diagnostics={},
        versions={},
        hardware={},
    )
