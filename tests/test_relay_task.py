"""The relay carries information: a task whose answer lies only beyond the prompt's window."""

import random

import pytest

from erc_bench.training.composition import configure
from erc_bench.training.run import run
from tests.helpers import read_result

WINDOW = 2
CUES = {"I won the race.": "o", "I lost my keys.": "x"}  # a token each
FILLERS = ["Right.", "I see.", "Well, yes.", "Oh."]


def write_task(path, dialogues, seed):
    """A cue, a window's worth of filler, and the one labelled turn, which is filler too."""
    draw, rows = random.Random(seed), ["dialogue;speaker;text;label"]
    for number in range(dialogues // 2):
        fillers = draw.choices(FILLERS, k=WINDOW + 1)
        for cue, label in CUES.items():  # the same fillers after each cue, so chance is exactly 50%
            texts, labels = [cue, *fillers], [""] * len(fillers) + [label]
            turns = enumerate(zip(texts, labels, strict=True))
            rows += [f"{number}{label};{'AB'[i % 2]};{text};{gold}" for i, (text, gold) in turns]
    path.write_text("\n".join(rows))
    return path


def accuracy(arguments, folder, model, *more):
    sizes = {"train": 160, "dev": 20, "test": 60}
    data = [f"data.{s}={write_task(folder / f'{s}.csv', n, s)}" for s, n in sizes.items()]
    settings = [f"model.context_window={WINDOW}", "optim.lanes=4", "optim.lr=3e-3"]
    settings += ["backbone.lora.rank=16", "backbone.lora.alpha=32", "backbone.lora.dropout=0"]
    settings += ["trainer.max_epochs=8"]
    if model != "lora_only":
        settings.append("optim.groups.relay.lr=1e-2")
    job = arguments(model, "qwen3", "data=custom", *data, *settings, f"results_dir={folder}", *more)
    return read_result(run(configure(job)))["metrics"]["test"]["accuracy"]


def test_diarelay_finds_the_answer(arguments, tmp_path):
    assert accuracy(arguments, tmp_path, "diarelay", "relay.gradient_span=4") >= 90


@pytest.mark.parametrize("model", ["lora_only", "window_local"])
def test_the_others_stay_at_chance(arguments, tmp_path, model):
    assert accuracy(arguments, tmp_path, model, "trainer.max_epochs=2") == 50
