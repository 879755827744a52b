"""The packed, one-pass relay against the plain loop."""

from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, Qwen3Config

from erc_bench.checks.subject import probabilities
from erc_bench.data.module import UNLABELLED, Split
from erc_bench.data.stream import Chunk
from erc_bench.dialogue import LabelSet, Turn
from erc_bench.methods.backbones.loading import load_backbone, prepare
from erc_bench.methods.diarelay.decoding import generate, match_labels
from erc_bench.training.composition import configure
from tests.helpers import assert_close, gradients, without_dropout
from tests.reference.diarelay import PlainRelay

ABLATIONS = [f"relay.{part}_correction=false" for part in ("error", "query", "output")]
VARIANTS = [
    *(
        (model, toy)
        for model in ("diarelay", "window_local", "lora_only")
        for toy in ("qwen3", "llama")
    ),
    *(("diarelay", "qwen3", ablation) for ablation in ABLATIONS),
    ("diarelay", "llama", "relay.rank=3", "relay.scale=5", "relay.layers=[0]"),
    ("diarelay", "llama", "model.context_window=1"),
    ("diarelay", "mistral"),  # its attention has a sliding window
]


def with_reference(subject):
    method = subject.build()
    relay, window = subject.job.spec.groups.get("relay"), method.settings.context_window
    return method, PlainRelay(method, subject.backbone, relay, window)


def awkward(dialogue):
    """With an empty turn, a repeated one, quotes, and one that has no label."""
    a, b, *rest = dialogue.turns[:5]
    turns = (a, b._replace(text=""), a, b._replace(text="'No' \"way\"", label=None), *rest)
    return dialogue._replace(turns=turns)


def total_loss(method, dialogues):
    split = Split(method, dialogues)
    chunks = [Chunk(index, 0, length) for index, length in enumerate(split.lengths)]
    return method.loss(split.turns(chunks), [{} for _ in chunks], split.gold(chunks))


@torch.no_grad()
@pytest.mark.parametrize("variant", VARIANTS, ids="-".join)
def test_scores_and_final_memory_equal_the_plain_loop(subject, variant):
    method, plain = with_reference(subject(*variant))
    dialogues = [awkward(subject(*variant).dialogues[0]), subject(*variant).dialogues[2]]
    scores, memory = method(Split(method, dialogues).encoded, [{}, {}])
    expected = [plain.run(dialogue.turns, plain.probabilities) for dialogue in dialogues]
    assert_close(scores.probabilities, torch.stack([p for rows, _ in expected for p in rows]))
    if variant[0] == "diarelay":
        assert_close([state["relay"] for state in memory], [torch.stack(r) for _, r in expected])


@pytest.mark.parametrize(
    ("variant", "epoch"),
    [
        *(
            (("diarelay", toy, f"relay.gradient_span={span}"), epoch)
            for span in (1, 2, 3, 4)
            for toy, epoch in (("qwen3", 0), ("llama", 1))
        ),
        (("window_local", "qwen3"), 0),
        (("lora_only", "llama"), 0),
        (("diarelay", "qwen3", "backbone.activation_checkpointing=true"), 0),
    ],
    ids=str,
)
def test_loss_and_gradients_equal_the_plain_loop(subject, variant, epoch, monkeypatch):
    method, plain = with_reference(subject(*variant))
    monkeypatch.setattr(type(method), "current_epoch", epoch)
    dialogues = [awkward(subject(*variant).dialogues[0]), subject(*variant).dialogues[1]]
    loss, _ = total_loss(without_dropout(method), dialogues)
    expected = sum(sum(plain.run(dialogue.turns, plain.loss, epoch)[0]) for dialogue in dialogues)
    assert_close(loss, expected)
    turns = sum(len(dialogue.turns) for dialogue in dialogues)
    ours = gradients(loss / turns, method.named_parameters())
    assert_close(ours, gradients(expected / turns, plain.weights))


@torch.no_grad()
def test_labels_that_start_alike_get_their_own_probabilities(subject):
    labels = LabelSet(("so sad", "so sad and cold", "so glad", "calm"))
    base = subject("diarelay", "qwen3")
    method, plain = with_reference(replace(base, corpus=replace(base.corpus, labels=labels)))
    expected, _ = plain.run(base.dialogues[1].turns, plain.probabilities)
    (ours,) = probabilities(method, [base.dialogues[1]])
    assert_close(ours, torch.stack(expected))
    assert_close(ours.sum(-1), torch.ones(len(ours)))


@torch.no_grad()
def test_free_decoding_generates_what_the_plain_loop_does(subject):
    method, plain = with_reference(subject("diarelay", "qwen3"))
    dialogue = subject("diarelay", "qwen3").dialogues[1]
    expected, _ = plain.run(dialogue.turns, plain.generate)
    stop = expected[0][3]  # so that prompts stop at different times
    forest, prompts, relay, _ = method._pack(Split(method, [dialogue]).encoded, [{}], grows=True)
    stops = {stop, method.prompter.end}
    generated = generate(forest, prompts, method.backbone.lm_head, stops, relay=relay)
    assert generated == [ids[: ids.index(stop)] if stop in ids else ids for ids in expected]


def test_only_an_exact_label_is_a_valid_generation():
    scores = match_labels([" joy\n", "Joy", "joy.", "", "anger"], ("anger", "joy"))
    assert scores.predicted.tolist() == [1, -1, -1, -1, 0]
    assert scores.probabilities is None


def test_a_new_relay_is_lora_only(subject):
    lora = subject("lora_only", "qwen3").build()
    job = subject("diarelay", "qwen3").job
    backbone = load_backbone(subject("diarelay", "qwen3").backbone, job.settings.backbone)
    backbone.model.load_state_dict(lora.backbone.state_dict())
    relay, dialogues = (
        job.spec.build(backbone, lora.labels).eval(),
        subject("diarelay", "qwen3").dialogues,
    )
    assert_close(probabilities(relay, dialogues), probabilities(lora, dialogues), atol=1e-6)


@pytest.mark.parametrize(
    ("variant", "reaches"),
    [
        (("diarelay", "qwen3"), True),
        (("window_local", "qwen3"), False),
        (("lora_only", "qwen3"), False),
        (("lora_only", "qwen3", "model.context_window=5"), True),
    ],
    ids=str,
)
def test_only_the_relay_reaches_beyond_the_window(subject, variant, reaches):
    method, dialogue = subject(*variant).build(), subject(*variant).dialogues[0]
    other = dialogue._replace(turns=(Turn("Zed", "Something else."), *dialogue.turns[1:]))
    before, after = probabilities(method, [dialogue, other])
    assert ((before[5] - after[5]).abs().max() > 1e-4) == reaches


@pytest.mark.parametrize("setting", [*ABLATIONS, "relay.scale=4", "relay.layers=[1]"])
def test_each_relay_setting_changes_the_scores(subject, setting):
    full, changed = (
        subject("diarelay", "qwen3").build(),
        subject("diarelay", "qwen3", setting).build(),
    )
    weights = {n.replace(".attention.", "."): w for n, w in full.trained_weights().items()}
    for name, weight in changed.trained_weights().items():
        weight.copy_(weights[name.replace(".attention.", ".")])
    dialogues = subject("diarelay", "qwen3").dialogues[:1]
    assert (
        probabilities(full, dialogues)[0] - probabilities(changed, dialogues)[0]
    ).abs().max() > 1e-4


def test_a_gold_label_reaches_neither_memory_nor_later_turns(subject):
    method = subject("diarelay", "qwen3").build()
    chunks = [method.encode(subject("diarelay", "qwen3").dialogues[1].turns[:2])]

    def loss(*gold):
        return method.loss(chunks, [{}], gold)

    assert_close(loss(0, 0)[1], loss(1, 2)[1], atol=1e-6)
    second_alone = loss(UNLABELLED, 0)[0]
    for first in range(3):
        assert_close(loss(first, 0)[0] - loss(first, UNLABELLED)[0], second_alone)


def test_parameter_counts_on_qwen3_8b_are_the_papers(tokenizer):
    job = configure(["model=diarelay"])
    config = Qwen3Config(
        vocab_size=151936,
        hidden_size=4096,
        intermediate_size=12288,
        num_hidden_layers=36,
        num_attention_heads=32,
        num_key_value_heads=8,
        head_dim=128,
    )
    with torch.device("meta"):
        backbone = prepare(
            AutoModelForCausalLM.from_config(config), tokenizer, job.settings.backbone
        )
        method = job.spec.build(backbone, LabelSet(("joy", "anger")))

    def count(module, trained):
        return sum(p.numel() for p in module.parameters() if p.requires_grad == trained)

    assert count(method, trained=False) == 8_190_735_360
    assert count(method.backbone, trained=True) == 87_293_952
    assert count(method.relay, trained=True) == 7_078_176
