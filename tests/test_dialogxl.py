"""DialogXL on other backbones, and its ablations."""

from collections import Counter
from functools import partial

import pytest
import torch

from erc_bench.checks.subject import probabilities
from erc_bench.data.module import encode_dialogues
from erc_bench.dialogue import Turn
from erc_bench.methods.dialogxl.heads import KINDS, assign_heads
from erc_bench.training.composition import configure
from tests.helpers import assert_close, features_in_chunks, gradients, stock_twin, without_dropout
from tests.reference.dialogxl import bert_step, decoder_step, run_dialogue, xlnet_step

REACH = ("model.mem_len=150", "model.local_window=2")


@pytest.mark.parametrize("chunk_turns", [1, 4, 20])
@pytest.mark.parametrize("architecture", ["xlnet", "bert", "roberta", "qwen3", "llama", "mistral"])
def test_outputs_and_gradients_equal_the_plain_loop(subject, architecture, chunk_turns):
    subject = subject("dialogxl", architecture, *REACH)
    method = without_dropout(subject.build())
    stock, decoder = stock_twin(subject, method), method.kind == "decoder"
    step = {
        "xlnet": partial(xlnet_step, stock),
        "encoder": partial(bert_step, stock, method.turn_bias),
        "decoder": partial(decoder_step, stock),
    }[method.kind]
    long = subject.dialogues[0]
    short_turns = tuple(turn._replace(text=turn.text[:9]) for turn in long.turns)
    dialogues = [long, long._replace(turns=short_turns + short_turns[:6]), subject.dialogues[2]]
    encoded = encode_dialogues(method, dialogues)

    fast = features_in_chunks(method, encoded, chunk_turns)
    reach = (method.reach.heads, 2, 150, chunk_turns, not decoder)
    plain = torch.cat(
        [run_dialogue(step, [(t.ids, t.speaker) for t in ts], *reach) for ts in encoded]
    )
    assert_close(fast, plain)

    probe = torch.randn(fast.shape, generator=torch.Generator().manual_seed(0))
    bias = {} if method.turn_bias is None else {"bias": method.turn_bias}
    ours = gradients(
        (fast * probe).mean(), dict(method.backbone.base_model.named_parameters()) | bias
    )
    theirs = gradients((plain * probe).mean(), dict(stock.named_parameters()) | bias)
    assert_close(ours, {name: theirs[name] for name in ours}, atol=1e-5)


@torch.no_grad()
@pytest.mark.parametrize(
    "architecture", ["xlnet", "bert", "roberta", "distilbert", "modernbert", "qwen3", "llama"]
)
def test_a_first_turn_equals_the_stock_model(subject, architecture):
    subject = subject("dialogxl", architecture)
    method = subject.build()
    (turn,) = method.encode(
        [Turn("A", "I got the job, and I start on Monday. Can you believe it?")]
    )
    stock = stock_twin(subject, method)(torch.tensor([turn.ids])).last_hidden_state[0]
    features, _ = method.features([[turn]], [{}])
    assert_close(features[0], stock[-1 if method.kind == "decoder" else 0])


@torch.no_grad()
@pytest.mark.parametrize(("architecture", "sinks"), [("xlnet", 0), ("bert", 0), ("llama", 1)])
def test_mean_pooling_averages_the_stock_states_without_a_sink(subject, architecture, sinks):
    subject = subject("dialogxl", architecture, "model.pooling=mean")
    method = subject.build()
    (turn,) = method.encode([Turn("A", "I got the job.")])
    stock = stock_twin(subject, method)(torch.tensor([turn.ids])).last_hidden_state[0]
    features, _ = method.features([[turn]], [{}])
    assert_close(features[0], stock[sinks:].mean(0))


@torch.no_grad()
@pytest.mark.parametrize("architecture", ["qwen3", "llama"])
def test_each_turn_on_a_decoder_starts_as_a_fresh_input_does(subject, architecture):
    subject = subject("dialogxl", architecture, *REACH)
    method = subject.build()
    turns = method.encode(subject.dialogues[0].turns)
    firsts = features_in_chunks(method, [[turn._replace(read=range(1)) for turn in turns]], 4)
    alone = stock_twin(subject, method)(torch.tensor([[method.tokenizer.eos_token_id]]))
    assert_close(firsts, alone.last_hidden_state[0].expand_as(firsts))


def test_memory_holds_at_most_mem_len_tokens_and_no_cls(subject):
    subject = subject("dialogxl", "xlnet", *REACH)
    method = subject.build()
    turns = method.encode(subject.dialogues[0].turns * 3)
    _, (early, late) = method([turns[:2], turns], [{}, {}])
    assert early["states"].shape[1] == len(turns[0].ids) + len(turns[1].ids) - 2
    assert late["states"].shape[1] == 150


@pytest.mark.parametrize(
    ("architecture", "setting"),
    [
        *(("xlnet", f"model.without={kind}") for kind in (*KINDS, "speaker_and_listener")),
        ("xlnet", "model.mem_len=10"),
        ("xlnet", "model.local_window=1"),
        ("xlnet", "model.pooling=mean"),
        ("xlnet", "model.turn_bias=true"),
        ("bert", "model.turn_bias=false"),
    ],
)
def test_each_ablation_changes_the_scores(subject, architecture, setting):
    full, ablated = subject("dialogxl", architecture), subject("dialogxl", architecture, setting)
    before, after = (probabilities(s.build(), full.dialogues[:1])[0] for s in (full, ablated))
    assert (before - after).abs().max() > 1e-3


@pytest.mark.parametrize(
    ("setting", "sees_speakers"),
    [
        ("model.without=null", True),
        ("model.without=speaker_and_listener", False),
        ("model.role_embeddings=true", True),
    ],
)
def test_who_spoke_matters_only_through_heads_or_roles(subject, setting, sees_speakers):
    subject = subject("dialogxl", "xlnet", setting)
    method, dialogue = subject.build(), subject.dialogues[0]

    def spoken_by(name):
        return dialogue._replace(
            turns=tuple(t._replace(speaker=name(t.speaker)) for t in dialogue.turns)
        )

    real, renamed, one = probabilities(
        method, [dialogue, spoken_by("Dr {}".format), spoken_by(lambda _: "A")]
    )
    assert_close(real, renamed)
    assert ((real - one).abs().max() > 1e-3) == sees_speakers
    assert ("speaker" in method.reach.heads) == (setting == "model.without=null")


@pytest.mark.parametrize(
    ("split", "heads", "expected"),
    [
        ((5, 5, 1, 1), 12, (5, 5, 1, 1)),
        ((2, 2, 4, 4), 9, (2, 1, 3, 3)),
        ((5, 5, 1, 1), 32, (13, 13, 3, 3)),
        ((5, 5, 1, 1), 4, (1, 1, 1, 1)),
        ((9, 1, 1, 1), 5, (2, 1, 1, 1)),
        ((0, 2, 4, 4), 12, (0, 2, 5, 5)),
    ],
)
def test_the_head_split_scales_by_largest_remainder(split, heads, expected):
    counts = Counter(assign_heads(dict(zip(KINDS, split, strict=True)), heads))
    assert tuple(counts[kind] for kind in KINDS) == expected


@pytest.mark.parametrize(
    ("data", "row"),
    [
        ("iemocap", ((2, 2, 4, 4), 10, 900, 200, 0, 1e-5, 8, 50)),
        ("meld", ((5, 5, 1, 1), 5, 400, 300, 0, 1e-6, 4, 15)),
        ("dailydialog", ((1, 2, 5, 4), 10, 450, 300, 0.3, 1e-6, 8, 20)),
        ("emorynlp", ((1, 2, 4, 5), 5, 400, 150, 0, 7e-6, 8, 10)),
    ],
)
def test_the_defaults_are_the_authors_settings(data, row):
    job = configure(["model=dialogxl", f"data={data}"])
    model, optim = job.spec.groups["model"], job.settings.optim
    heads = tuple(model.heads[kind] for kind in KINDS)
    reach = (model.local_window, model.mem_len, model.max_turn_tokens, model.dropout)
    assert (heads, *reach, optim.lr, optim.lanes, job.settings.trainer.max_epochs) == row
    assert (optim.order, optim.turns, optim.schedule, optim.warmup) == ("sorted", 1, "constant", 0)
    assert (optim.weight_decay, optim.clip, model.classifier_widths) == (0, 5, (300, 300, 300))
    assert (job.settings.backbone.name, job.settings.recipe) == ("xlnet-base", "paper")
