"""Loading backbones, and the layers that stand in for PyTorch's."""

import json
import shutil

import pytest
import sentencepiece
import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load_file, save_file
from torch.nn import functional as F
from transformers import AutoModelForCausalLM, AutoTokenizer

from erc_bench.checks.toys import write_toy
from erc_bench.dialogue import Turn
from erc_bench.errors import UserError
from erc_bench.methods.backbones import capacity, hub, layers
from erc_bench.methods.backbones.loading import (
    CPU,
    BackboneSettings,
    keep_gradients_right,
    load_backbone,
    weight_options,
)
from erc_bench.methods.backbones.lora import add_lora, merge_lora
from erc_bench.training.composition import configure
from erc_bench.training.plan import Plan
from erc_bench.training.run import run
from tests.helpers import assert_close, gradients, read_result


@pytest.fixture
def no_downloads(monkeypatch):
    monkeypatch.setattr(hub, "snapshot_download", lambda *_, **__: pytest.fail("downloaded"))


@pytest.fixture(scope="module")
def sentencepiece_xlnet(tmp_path_factory, sample):
    """A random XLNet with a SentencePiece model laid out as the real one's."""
    folder = tmp_path_factory.mktemp("random-xlnet")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(turn.text for d in sample.splits["train"] for turn in d.turns),
        model_prefix=str(folder / "spiece"),
        vocab_size=400,
        control_symbols=["<cls>", "<sep>", "<pad>", "<mask>", "<eod>"],
        user_defined_symbols=["<eop>"],
        minloglevel=2,
    )
    (folder / "config.json").write_text(json.dumps({"model_type": "xlnet"}))
    return write_toy(folder, "xlnet", AutoTokenizer.from_pretrained(folder), n_head=12)


def test_xlnets_tokenizer_gives_cls_first_and_no_padding(sentencepiece_xlnet):
    job = configure(["data=sample", f"backbone.name={sentencepiece_xlnet}"])
    method = Plan.of(job).build_method(torch.device("cpu"))
    stock = AutoTokenizer.from_pretrained(sentencepiece_xlnet)
    texts = ["Oh.", "I got the job and I start on Monday.", "a <cls> b <sep> <pad> <eop>"]
    padded = stock(texts[:2], padding=True)["input_ids"][0]
    assert (padded[0], padded[-1]) == (stock.pad_token_id, stock.cls_token_id)

    short, long, typed = method.encode([Turn("A", text) for text in texts])
    pieces = sentencepiece.SentencePieceProcessor(str(sentencepiece_xlnet / "spiece.model"))
    assert [short.ids, long.ids] == [[stock.cls_token_id, *pieces.encode(t)] for t in texts[:2]]
    assert set(typed.ids[1:]) & set(stock.all_special_ids) <= {stock.unk_token_id}


def test_the_papers_configuration_runs_on_a_folder(sentencepiece_xlnet, tmp_path):
    settings = ["data=sample", "trainer.max_epochs=1", f"results_dir={tmp_path}"]
    result = read_result(run(configure([f"backbone.name={sentencepiece_xlnet}", *settings])))
    assert (result["recipe"], result["backbone"]) == ("paper", sentencepiece_xlnet.name)


@pytest.mark.parametrize(
    ("model", "architecture"), [("dialogxl", "xlnet"), ("dialogxl", "bert"), ("diarelay", "qwen3")]
)
def test_the_dense_layers_see_no_padding(subject, model, architecture):
    subject = subject(model, architecture)
    method, rows = subject.build(), []
    name = {"xlnet": "layer.0.ff", "bert": "encoder.layer.0.output", "qwen3": "model.layers.0.mlp"}
    layer = method.backbone.get_submodule(name[architecture])
    layer.register_forward_pre_hook(lambda _, inputs: rows.append(inputs[0].shape[:-1].numel()))
    chunks = [method.encode(dialogue.turns) for dialogue in subject.dialogues]
    method.loss(chunks, [{} for _ in chunks], [-100] * sum(map(len, chunks)))
    tokens = sum(sum(method.token_costs(chunk)) for chunk in chunks)
    if model == "diarelay":  # one head, and the contexts of turns 1-3 are part of turn 4's
        early = (prompt for chunk in chunks for prompt in method.prompter.prompts(chunk)[:4])
        tokens += len(method.prompter.head) - sum(len(prompt.context) for prompt in early)
    assert rows == [tokens]


def test_a_backbone_that_ignores_the_attention_function_is_refused(toy):
    with pytest.raises(UserError, match=r"mpnet.*ignore the dialogue masks"):
        load_backbone(toy("mpnet"), BackboneSettings(name="toy"))


def drop_a_weight(folder):
    weights = load_file(folder / "model.safetensors")
    del weights["encoder.layer.1.output.dense.weight"]
    save_file(weights, folder / "other.safetensors")
    (folder / "other.safetensors").replace(folder / "model.safetensors")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (drop_a_weight, "left random: encoder.layer.1.output.dense.weight"),
        (lambda folder: (folder / "model.safetensors").unlink(), "has no weights"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "backbone's weights"),
        (lambda folder: (folder / "config.json").write_text("{"), "config.json"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_an_incomplete_folder_is_refused(toy, tmp_path, damage, message):
    damage(folder := shutil.copytree(toy("bert"), tmp_path / "backbone"))
    job = configure(["data=sample", f"backbone.name={folder}", f"results_dir={tmp_path}"])
    with pytest.raises(UserError, match=message):
        run(job)
    assert not list(tmp_path.rglob("result.json"))


@pytest.mark.usefixtures("no_downloads")
@pytest.mark.parametrize(
    ("model", "backbone", "suited"),
    [
        ("diarelay", "minilm", "smollm2-135m"),
        ("xlnet", "roberta-base", "xlnet-base"),
        ("bert", "xlnet-base", "roberta-base"),
        ("utterance", "qwen3-8b", "minilm"),
    ],
)
def test_a_pair_that_cannot_work_is_refused_before_any_download(model, backbone, suited):
    with pytest.raises(UserError, match=f"model={model} does not run on {backbone}.*{suited}"):
        Plan.of(configure([f"model={model}", f"backbone={backbone}"]))


@pytest.mark.usefixtures("no_downloads")
def test_a_backbone_too_large_for_the_machine_is_refused_before_its_download(monkeypatch):
    monkeypatch.setattr(capacity, "device_bytes", lambda device: 8e9)
    with pytest.raises(UserError, match=r"qwen3-8b needs about .* backbone=smollm2-135m"):
        Plan.of(configure(["model=diarelay"]))


def test_the_papers_card_is_not_refused(monkeypatch):
    monkeypatch.setattr(capacity, "device_bytes", lambda device: 24e9)
    settings = configure(["model=diarelay"]).settings.backbone
    capacity.check_fit(settings, hub.KNOWN["qwen3-8b"][1], torch.device("cuda"), torch.bfloat16)


def test_nf4_gradients_are_the_same_after_an_evaluation(subject, tokenizer, tmp_path):
    wide = {"hidden_size": 64, "intermediate_size": 128, "head_dim": 32}
    folder = write_toy(tmp_path, "qwen3", tokenizer, **wide)
    subject = subject("diarelay", "qwen3", "backbone.quantize=true")

    def trained(evaluate_first):
        torch.manual_seed(0)
        backbone = load_backbone(folder, subject.job.settings.backbone)
        method = subject.job.spec.build(backbone, subject.corpus.labels)
        assert backbone.model.model.layers[0].mlp.up_proj.weight.dtype == torch.uint8
        chunks = [method.encode(subject.dialogues[1].turns[:2])]
        if evaluate_first:
            with torch.no_grad():
                method.eval()(chunks, [{}])
        torch.manual_seed(1)
        return gradients(method.train().loss(chunks, [{}], [0, 1])[0], method.named_parameters())

    fresh = trained(evaluate_first=False)
    assert fresh["backbone.model.layers.0.mlp.up_proj.lora_B.default.weight"].any()
    assert_close(trained(evaluate_first=True), fresh, atol=0, rtol=0)


@pytest.mark.parametrize(
    ("quantize", "dtype"), [(True, torch.float32), (True, torch.bfloat16), (False, torch.bfloat16)]
)
def test_lora_on_rounded_weights_is_pefts_and_is_never_merged(tokenizer, tmp_path, quantize, dtype):
    folder = write_toy(tmp_path, "qwen3", tokenizer, hidden_size=64, intermediate_size=128)
    ours, stock = (
        AutoModelForCausalLM.from_pretrained(folder, **weight_options(quantize, CPU, dtype))
        for _ in range(2)
    )
    add_lora(ours, rank=4, alpha=16, dropout=0)
    inject_adapter_in_model(LoraConfig(r=4, lora_alpha=16, target_modules="all-linear"), stock)
    results = []
    for model in (ours, stock):
        keep_gradients_right(model)
        layer = model.model.layers[0].mlp.up_proj.eval()
        torch.manual_seed(0)
        for weight in (layer.lora_A.default.weight, layer.lora_B.default.weight):
            weight.data = torch.randn(weight.shape) / 8
        merge_lora(model)
        output = layer(torch.randn(1, 70, 64).to(dtype)).float()
        results.append(
            [output, *gradients(output.square().sum(), layer.named_parameters()).values()]
        )
    tolerance = 1e-5 if dtype == torch.float32 else 1e-2
    for actual, expected in zip(*results, strict=True):
        assert (actual - expected).norm() < tolerance * expected.norm()


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("weights", ["plain", "transposed", "frozen"])
@pytest.mark.parametrize("rows", [1, 96, 131, 1100])
def test_dense_is_linear(monkeypatch, rows, weights):
    monkeypatch.setattr(layers, "_MKL_IS_SLOW", True)
    monkeypatch.setattr(layers, "_MOST_ROWS", rows)
    torch.manual_seed(0)
    shapes = {"inputs": (1, rows, 100), "weight": (120, 100), "bias": (120,)}
    values = {name: torch.randn(shape, requires_grad=True) for name, shape in shapes.items()}
    if weights == "transposed":
        values["weight"] = torch.randn(100, 120).T.requires_grad_()
    values["weight"].requires_grad_(weights != "frozen")
    ours, theirs = layers.dense(*values.values()), F.linear(*values.values())
    assert_close(ours, theirs)
    assert_close(gradients(ours.square().mean(), values), gradients(theirs.square().mean(), values))


@pytest.mark.parametrize("share", [0.05, 0.3])
def test_dropout_drops_its_share_keeps_the_mean_and_follows_the_seed(share):
    ones = torch.ones(999, 1001)
    torch.manual_seed(0)
    first, second = layers.dropout(ones, share), layers.dropout(ones, share)
    assert (first == 0).float().mean() == pytest.approx(share, abs=2e-3)
    assert ((first == 0) & (second == 0)).float().mean() == pytest.approx(share**2, abs=2e-3)
    assert first.mean() == pytest.approx(1, abs=3e-3)
    torch.manual_seed(0)
    assert torch.equal(layers.dropout(ones, share), first)
