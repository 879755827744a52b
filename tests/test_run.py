"""A run, from its settings to its folder."""

import json
import os
import platform
import shutil

import pytest
from filelock import FileLock
from safetensors.torch import load_file
from sklearn.metrics import f1_score

import erc_bench
from erc_bench.data.catalogue import named
from erc_bench.data.locating import locate
from erc_bench.errors import UserError
from erc_bench.methods import spec
from erc_bench.training.composition import configure
from erc_bench.training.plan import Plan
from erc_bench.training.run import run
from tests.conftest import MODELS
from tests.helpers import read_predictions, read_result


@pytest.fixture
def job(arguments, tmp_path):
    def configured(*more):
        settings = [f"results_dir={tmp_path / 'runs'}", "trainer.max_epochs=1", *more]
        return configure(arguments("dialogxl", "bert", *settings))

    return configured


@pytest.mark.parametrize("variant", MODELS, ids="-".join)
def test_every_model_leaves_a_whole_folder(finished, sample, variant):
    folder = finished(*variant)
    result, predictions = read_result(folder), read_predictions(folder)
    assert [(p["dialogue"], p["turn"], p["speaker"], p["gold"]) for p in predictions] == [
        (dialogue.id, number, turn.speaker, turn.label)
        for dialogue in sample.splits["test"]
        for number, turn in enumerate(dialogue.turns)
    ]
    f1 = f1_score(
        *zip(*((p["gold"], p["predicted"]) for p in predictions), strict=True), average="weighted"
    )
    assert result["metrics"]["test"]["headline"] == pytest.approx(100 * f1)
    assert [result[name] for name in ("model", "data", "backbone", "limited")] == [
        variant[0],
        "sample",
        f"toy-{variant[1]}",
        False,
    ]
    cost = result["cost"]
    assert (cost.pop("memory_bytes_per_dialogue") > 0) == (variant[0] != "utterance")
    assert all(value > 0 for value in cost.values())
    weights = load_file(folder / "model" / "trained.safetensors")
    assert sum(weight.numel() for weight in weights.values()) == cost["trainable_parameters"]
    if variant[1] in ("qwen3", "llama"):
        assert all(".lora_" in name or name.startswith("relay.") for name in weights)

    text = json.dumps(result)
    assert '"/' not in text
    assert f'"{platform.node()}"' not in text
    assert sample.splits["test"][0].turns[0].text not in json.dumps(predictions)


def test_test_is_scored_with_the_weights_of_the_best_dev_epoch(job):
    # With dev as the test file too, the two scores must be one.
    dev = locate(named("sample"), "dev")
    settings = ["trainer.max_epochs=8", "optim.lr=0.003", "optim.schedule=constant"]
    result = read_result(run(job(f"+data.test={dev}", *settings)))
    by_epoch = result["dev_by_epoch"]
    assert by_epoch[-1] < max(by_epoch) == by_epoch[result["epoch"] - 1]
    assert result["metrics"]["test"] == result["metrics"]["dev"]
    assert result["metrics"]["test"]["headline"] == max(by_epoch)


def test_tuning_never_reads_test(job):
    folder = run(job("protocol=tune", "+data.test=no-such-file.csv"))
    assert read_result(folder)["metrics"]["test"] is None
    assert not (folder / "predictions.jsonl").exists()


def test_the_diarelay_protocol_trains_on_dev_and_decodes_freely(arguments, finished, sample):
    settings = ("diarelay", "qwen3", "protocol=diarelay")
    train = Plan.of(configure(arguments(*settings))).splits["train"]
    assert train == sample.splits["train"] + sample.splits["dev"]
    folder = finished(*settings, "trainer.limit_train_batches=2")
    result, predictions = read_result(folder), read_predictions(folder)
    assert (result["metrics"]["dev"], result["limited"]) == (None, True)
    assert result["metrics"]["test"]["invalid"] == 100  # a random model speaks no label
    assert {(p["predicted"], p["probabilities"]) for p in predictions} == {(None, None)}


def test_identity_follows_what_affects_the_result(job, toy, tmp_path):
    def identity(*more):
        return Plan.of(job(*more)).id

    moved = shutil.copytree(toy("bert"), tmp_path / "elsewhere" / "toy-bert")
    data = shutil.copy(locate(named("sample"), "train"), tmp_path)
    same = ["logger=wandb", "results_dir=x", "checkpoint.every_steps=3", f"+data.train={data}"]
    assert identity() == identity(*same, f"backbone.name={moved}")

    (moved / "config.json").write_text((moved / "config.json").read_text() + " ")
    dev = locate(named("sample"), "dev")
    different = [
        "seed=1",
        "optim.lr=0.1",
        "model.mem_len=9",
        "trainer.devices=2",
        f"+data.test={dev}",
    ]
    assert len({identity(), identity(f"backbone.name={moved}"), *map(identity, different)}) == 7


def test_editing_a_method_changes_its_identity_and_no_others(monkeypatch):
    specs = [configure([f"model={model}"]).spec for model in ("dialogxl", "bert", "diarelay")]
    before = [each.source_hash() for each in specs]
    read_text = spec.Path.read_text
    monkeypatch.setattr(
        spec.Path,
        "read_text",
        lambda path, **k: read_text(path, **k) + "#" * (path.name == "masks.py"),
    )
    assert [each.source_hash() != old for each, old in zip(specs, before, strict=True)] == [
        True,
        True,
        False,
    ]


def test_a_finished_run_is_skipped_and_a_different_one_is_never_overwritten(job, capsys):
    folder = run(job())
    written = (folder / "result.json").read_text()
    assert run(job()) == folder
    assert "already finished" in capsys.readouterr().err
    assert (folder / "result.json").read_text() == written

    shutil.copytree(folder, other := Plan.of(job("seed=1")).folder)
    with pytest.raises(UserError, match="holds a different run"):
        run(job("seed=1"))
    assert (other / "result.json").read_text() == written


def test_two_jobs_never_write_one_run(job):
    folder = Plan.of(job()).folder
    with FileLock(folder / ".lock"), pytest.raises(UserError, match="Another job"):
        run(job())
    assert read_result(run(job()))["resumed_from_step"] == 0


def test_a_loss_that_is_not_finite_stops_the_run(job, tmp_path):
    with pytest.raises(UserError, match=r"not finite at step \d+\. Lower optim\.lr"):
        run(job("optim.lr=1e30"))
    assert not list(tmp_path.rglob("result.json"))


def test_the_summary_says_when_only_one_class_is_predicted(job, capsys, tmp_path):
    rows = [f"{number},the same words each time,{'xy'[number % 2]}" for number in range(40)]
    (file := tmp_path / "talk.csv").write_text("\n".join(["dialogue,text,label", *rows]))
    folder = run(job("data=custom", f"data.train={file}", "model.max_turn_tokens=3"))
    assert len({line["predicted"] for line in read_predictions(folder)}) == 1
    summary = capsys.readouterr().out
    assert "predicts only one class" in summary
    assert "over-long turns were shortened" in summary
    assert str(folder) in summary


@pytest.mark.parametrize("variant", MODELS[:2], ids="-".join)
def test_unlabelled_turns_are_context_and_are_never_scored(arguments, tmp_path, variant):
    rows = [
        f"{d},{'AB'[t % 2]},turn {t},{['', '', '', 'up', 'down'][t]}"
        for d in range(6)
        for t in range(5)
    ]
    (file := tmp_path / "talk.csv").write_text("\n".join(["dialogue,speaker,text,label", *rows]))
    data = ["data=custom", f"data.train={file}", "optim.turns=1", "trainer.max_epochs=1"]
    folder = run(configure(arguments(*variant, *data, f"results_dir={tmp_path}")))
    assert [line["turn"] for line in read_predictions(folder)] == [3, 4]


@pytest.mark.parametrize(
    "variant", [*MODELS[:2], ("dialogxl", "bert"), ("dialogxl", "llama")], ids="-".join
)
def test_mixed_precision_trains_and_loads_in_float32(finished, variant):
    folder = finished(*variant, "trainer.precision=bf16-mixed", "trainer.limit_train_batches=2")
    assert {str(w.dtype) for w in load_file(folder / "model/trained.safetensors").values()} == {
        "torch.float32"
    }
    prediction = erc_bench.load(folder, device="cpu").conversation().add("Ann", "Oh!")
    assert sum(prediction.probabilities.values()) == pytest.approx(1)


def test_a_profilers_report_is_kept(finished):
    folder = finished("dialogxl", "bert", "trainer.profiler=simple", "seed=77")  # a run of its own
    assert "training_step" in (folder / "curves/version_0/fit-profile.txt").read_text()
    assert not list(finished("dialogxl", "bert").rglob("*profile*"))


@pytest.mark.skipif(
    "ERC_BENCH_DATA" not in os.environ, reason="needs the datasets in ERC_BENCH_DATA"
)
@pytest.mark.parametrize("data", ["meld", "iemocap", "dailydialog", "emorynlp"])
@pytest.mark.parametrize("variant", MODELS[:2], ids="-".join)
def test_both_methods_start_on_the_real_datasets(finished, variant, data):
    limits = (f"trainer.limit_{split}_batches=2" for split in ("train", "val", "test"))
    result = read_result(finished(*variant, f"data={data}", *limits))
    assert result["dataset"]["standard"]
    assert result["metrics"]["test"]["turns"] > 0
