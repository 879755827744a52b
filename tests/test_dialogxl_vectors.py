"""The shipped fast path against outputs and gradients of the DialogXL authors' code."""

import json
from functools import partial
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import XLNetModel

from erc_bench.dialogue import LabelSet
from erc_bench.methods.backbones.loading import BackboneSettings, prepare
from erc_bench.methods.dialogxl.layout import Unit
from erc_bench.methods.dialogxl.method import DialogXL, DialogXLSettings
from tests.helpers import assert_close, features_in_chunks, gradients, without_dropout
from tests.reference.dialogxl import run_dialogue, xlnet_step

VECTORS = Path(__file__).parent / "vectors" / "dialogxl"
INPUTS = json.loads((VECTORS / "inputs.json").read_text())
EXPECTED = load_file(VECTORS / "expected.safetensors")
WHOLE = max(map(len, INPUTS["dialogues"]))
DIALOGUES = [
    [Unit(t["ids"], range(1), range(1, len(t["ids"])), t["speaker"]) for t in dialogue]
    for dialogue in INPUTS["dialogues"]
]


@pytest.fixture(params=range(len(INPUTS["cases"])))
def case(request):
    return request.param


@pytest.fixture
def method(case, tokenizer):
    model = XLNetModel.from_pretrained(VECTORS / "xlnet")
    settings = DialogXLSettings(
        **INPUTS["cases"][case], max_turn_tokens=300, dropout=0, classifier_widths=()
    )
    backbone = prepare(model, tokenizer, BackboneSettings(name="vectors"))
    return without_dropout(DialogXL(backbone, LabelSet(("a", "b")), settings))


def probed_gradients(states, case, model):
    return gradients((states * EXPECTED[f"{case}.probe"]).sum(), model.named_parameters())


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("chunk_turns", [1, 3, WHOLE])
def test_outputs_equal_the_authors(method, case, chunk_turns, training):
    states = features_in_chunks(method.train(training), DIALOGUES, chunk_turns)
    assert_close(states, EXPECTED[f"{case}.cls"], rtol=0)


def test_gradients_with_one_turn_chunks_equal_the_authors(method, case):
    ours = probed_gradients(features_in_chunks(method, DIALOGUES, 1), case, method.backbone)
    prefix = f"{case}.grad."
    theirs = {k.removeprefix(prefix): v for k, v in EXPECTED.items() if k.startswith(prefix)}
    assert theirs
    assert_close({name: ours[name] for name in theirs}, theirs, rtol=0)


@pytest.mark.parametrize("chunk_turns", [1, 3, WHOLE])
def test_gradients_inside_chunks_equal_the_plain_loop(method, case, chunk_turns):
    settings = INPUTS["cases"][case]
    kinds = ("local", "global", "speaker", "listener")
    heads = [kind for kind in kinds for _ in range(settings["heads"][kind])]
    stock = XLNetModel.from_pretrained(VECTORS / "xlnet")
    reach = (heads, settings["local_window"], settings["mem_len"], chunk_turns)
    plain = torch.cat(
        [
            run_dialogue(partial(xlnet_step, stock), [(t.ids, t.speaker) for t in turns], *reach)
            for turns in DIALOGUES
        ]
    )
    assert_close(plain, EXPECTED[f"{case}.cls"], rtol=0)

    fast = features_in_chunks(method, DIALOGUES, chunk_turns)
    ours, theirs = (
        probed_gradients(fast, case, method.backbone),
        probed_gradients(plain, case, stock),
    )
    assert_close(ours, {name: theirs[name] for name in ours})
