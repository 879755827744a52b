"""What is said of a finished run: its record, and the summary that users read."""

import numpy as np

from erc_bench.evaluation.records import Cost, DataRecord, Record, SplitMetrics
from erc_bench.evaluation.tables import METRIC_TITLES
from erc_bench.training.fitting import Fitting
from erc_bench.training.meters import hardware, versions
from erc_bench.training.plan import Plan


def record_of(
    plan: Plan,
    fitting: Fitting,
    metrics: SplitMetrics,
    *,
    resumed_from_step: int,
    peak_memory_bytes: int,
    seconds: float,
) -> Record:
    settings, corpus, config = plan.job.settings, plan.corpus, plan.job.described()
    method, splits, store = fitting.method, fitting.data.splits, fitting.memory.scoring
    scored = splits["test" if metrics.test else "dev"]
    turns = (turn for split in splits.values() for turns in split.encoded for turn in turns)
    return Record(
        id=plan.id,
        model=plan.job.spec.name,
        data=corpus.name,
        backbone=config["backbone"]["name"],
        recipe=settings.recipe,
        protocol=settings.protocol.name,
        seed=settings.seed,
        limited=settings.trainer.limited,
        resumed_from_step=resumed_from_step,
        epoch=fitting.best.index + 1 if metrics.dev else settings.trainer.max_epochs,
        dev_by_epoch=[epoch.headline for epoch in fitting.best.by_epoch],
        metrics=metrics,
        dataset=DataRecord.model_validate(corpus, from_attributes=True),
        backbone_revision=plan.backbone_revision,
        method_source=plan.method_source,
        ranks=plan.ranks,
        config=config,
        overrides=plan.job.overrides,
        cost=Cost(
            trainable_parameters=sum(w.numel() for w in method.trained_weights().values()),
            tokens_per_turn=sum(map(sum, scored.costs)) / sum(scored.lengths),
            memory_bytes_per_dialogue=store.ended_bytes / max(store.ended, 1),
            train_turns_per_second=fitting.throughput.turns_per_second("train") * plan.ranks,
            score_turns_per_second=fitting.throughput.turns_per_second("score") * plan.ranks,
            peak_memory_bytes=peak_memory_bytes,
            seconds=seconds,
        ),
        diagnostics={
            "shortened_turns": sum(turn.shortened for turn in turns),
            **method.diagnostics(scored.encoded),
        },
        versions=versions(),
        hardware=hardware(fitting.trainer.strategy.root_device),
    )


def closing_summary(record: Record, plan: Plan) -> str:
    labels = record.dataset.labels
    lines = [
        f"{record.model} on {record.backbone}, {plan.corpus.title}, seed {record.seed}: "
        f"epoch {record.epoch} of {record.config['trainer']['max_epochs']}"
    ]
    for split, metrics in record.metrics:
        if metrics is None:
            continue
        shown = dict.fromkeys([labels.headline, "accuracy", "macro_f1"])
        scores = "  ".join(f"{METRIC_TITLES[name]} {getattr(metrics, name):.2f}" for name in shown)
        lines.append(f"  {split:<4}  {scores}  ({metrics.turns:,} turns)")
        predicted = np.flatnonzero(np.sum(metrics.confusion, axis=0)[:-1])
        if len(predicted) == 1:
            lines.append(f"        It predicts only one class, {labels.names[predicted[0]]}.")
        if metrics.invalid:
            lines.append(f"        {metrics.invalid:.1f}% of its generations were no label.")
    if shortened := record.diagnostics.get("shortened_turns"):
        lines.append(f"  {shortened:,.0f} over-long turns were shortened.")
    if record.limited:
        lines.append("  trainer.limit_* cut this run short.")
    if note := plan.job.settings.data.note:
        lines.append(f"  {note}")
    return "\n".join([*lines, f"  {plan.folder}"])
