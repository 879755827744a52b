"""Finished runs of imaginary models, written as training writes them."""

import hashlib
import json
from pathlib import Path

import numpy as np

from erc_bench.dialogue import LabelSet
from erc_bench.evaluation.metrics import INVALID, confusion_matrix
from erc_bench.evaluation.records import Metrics, Record, ScoredTurn, write_predictions

LABELS = LabelSet(("neutral", "joy", "anger"))


def guesses(skill, seed, labels=LABELS, dialogues=12, length=9):
    """Turns with the same gold labels on every call, of which about `skill` are known."""
    gold = np.random.default_rng(0).choice(labels.names, (dialogues, length))
    random = np.random.default_rng([seed, round(skill * 1000)])
    guessed = random.choice(np.array([*labels.names, None]), gold.shape)
    predicted = np.where(random.random(gold.shape) < skill, gold, guessed)
    return [
        ScoredTurn(
            dialogue=f"d{dialogue}",
            turn=turn,
            speaker="AB"[turn % 2],
            gold=gold[dialogue, turn],
            predicted=predicted[dialogue, turn],
            probabilities=None,
        )
        for dialogue, turn in np.ndindex(gold.shape)
    ]


def metrics_of(turns, labels):
    number = {name: index for index, name in enumerate(labels.names)} | {None: INVALID}
    pairs = [(number[turn.gold], number[turn.predicted]) for turn in turns]
    return Metrics.of(confusion_matrix(*zip(*pairs, strict=True), len(labels.names)), labels)


def write_run(
    directory: Path,
    model="ours",
    seed=0,
    *,
    skill=0.5,
    dev_skill=None,
    turns=None,
    labels=LABELS,
    overrides=None,
    dataset=None,
    predictions=True,
    **fields,
):
    """Write one run below `directory` and return its folder. `fields` replace the record's."""
    overrides = overrides or {}
    turns = turns or guesses(skill, seed, labels)
    protocol = fields.get("protocol", "standard")
    config = {"seed": seed, "relay": {"rank": 8}, "optim": {"lr": 1e-4}}
    for name, value in overrides.items():
        group, leaf = name.split(".")
        config.setdefault(group, {})[leaf] = value
    dev = metrics_of(guesses(dev_skill or skill, seed + 100, labels), labels)
    content = {
        "model": model,
        "data": "meld",
        "backbone": "minilm",
        "recipe": "fast",
        "protocol": protocol,
        "seed": seed,
        "limited": False,
        "resumed_from_step": 0,
        "epoch": 1,
        "dev_by_epoch": [dev.headline],
        "dataset": {
            "labels": labels,
            "edition": None,
            "standard": True,
            "hashes": {"train": "a1", "dev": "b2", "test": "c3"},
        }
        | (dataset or {}),
        "backbone_revision": "d4",
        "method_source": "e5",
        "ranks": 1,
        "config": config,
        "overrides": overrides,
        "cost": {
            "trainable_parameters": round(1e7 * skill),
            "tokens_per_turn": 15,
            "memory_bytes_per_dialogue": 4096,
            "train_turns_per_second": 50 / skill,
            "score_turns_per_second": 200 / skill,
            "peak_memory_bytes": 2**30,
            "seconds": 600 * skill,
        },
        "diagnostics": {},
        "versions": {},
        "hardware": {"device": "cpu"},
    } | fields
    identity = hashlib.sha256(json.dumps(content, default=str).encode()).hexdigest()[:12]
    metrics = {
        "dev": None if protocol == "diarelay" else dev,
        "test": None if protocol == "tune" else metrics_of(turns, labels),
    }
    folder = directory / identity
    folder.mkdir(parents=True)
    Record.model_validate({"id": identity, "metrics": metrics} | content).write(folder)
    if predictions and protocol != "tune":
        write_predictions(folder, turns)
    return folder
