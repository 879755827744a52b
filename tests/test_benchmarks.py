"""The benchmark compares like with like. How fast anything is, no test asks."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import AutoConfig

from benchmarks import ours, settings, shapes, timing
from benchmarks.__main__ import main
from benchmarks.contests import CONTESTS
from benchmarks.dialogues import training_split
from benchmarks.dialogxl_loop import DialogXLLoop
from benchmarks.diarelay_loop import DiaRelayLoop
from benchmarks.work import batches_by_length
from erc_bench.data.module import Split
from erc_bench.data.stream import Chunk
from erc_bench.methods.backbones.hub import KNOWN
from erc_bench.methods.backbones.loading import auto_class
from erc_bench.methods.spec import MethodSpec
from erc_bench.training.composition import configure
from tests.helpers import assert_close, without_dropout


@pytest.fixture
def in_this_process(monkeypatch):
    monkeypatch.delenv("ERC_BENCH_DATA", raising=False)
    monkeypatch.setattr(timing, "apart", lambda function, *arguments: function(*arguments))


@pytest.fixture
def work_of(in_this_process, tmp_path):
    def small(contest):
        bench = timing.Bench(tmp_path, torch.device("cpu"), repeats=1, scale=1, seed=0, toy=True)
        work = bench.work(contest, training_split(contest.data))
        lengths = zip(work.dialogues[::-1], (7, 2, 6, 7), strict=False)
        work = replace(work, dialogues=[d._replace(turns=d.turns[:n]) for d, n in lengths])
        if not contest.on_decoder:  # so that memory overflows
            work = replace(work, settings={"model": work.settings["model"] | {"mem_len": 30}})
        ours.write_added_weights(work)
        return work

    return small


@pytest.mark.parametrize("contest", [c for c in CONTESTS if not c.training], ids=lambda c: c.name)
def test_the_baselines_give_our_scores(work_of, contest):
    work = work_of(contest)
    own, paper, careful = (
        torch.tensor(contest.sides[name](work).probabilities)
        for name in ("ours", "paper", "careful")
    )
    assert own.std(0).max() > 1e-3
    torch.testing.assert_close(paper, own, atol=1e-5, rtol=0)
    torch.testing.assert_close(careful, own, atol=1e-5, rtol=0)


@pytest.mark.parametrize("careful", [False, True])
@pytest.mark.parametrize("contest", [c for c in CONTESTS if c.training], ids=lambda c: c.name)
def test_the_baselines_train_on_our_loss(work_of, contest, careful):
    work = work_of(contest)
    loop = without_dropout((DiaRelayLoop if contest.on_decoder else DialogXLLoop)(work, careful))
    theirs = sum(
        loss for batch in batches_by_length(work.dialogues, 3) for loss in loop.losses(batch)
    )
    method = without_dropout(ours.build(work))
    split = Split(method, work.dialogues)
    chunks = [Chunk(index, 0, length) for index, length in enumerate(split.lengths)]
    assert_close(
        method.loss(split.turns(chunks), [{}] * len(chunks), split.gold(chunks))[0], theirs
    )


@pytest.mark.parametrize(
    ("overrides", "copy"),
    [
        ("model=dialogxl", settings.DIALOGXL["meld"]),
        ("model=dialogxl data=iemocap", settings.DIALOGXL["iemocap"]),
        ("model=diarelay", settings.DIARELAY),
        ("model=lora_only", settings.LORA_ONLY),
    ],
)
def test_the_methods_are_timed_with_their_defaults(overrides, copy):
    job = configure(overrides.split())
    assert MethodSpec.parse(copy) == job.spec
    if lora := job.settings.backbone.lora:
        assert lora.model_dump() == settings.LORA
    else:
        assert job.settings.optim.lanes == settings.AUTHORS_BATCH[job.settings.data.name]


@pytest.mark.parametrize(("model", "recipe"), settings.BATCHING)
def test_the_recipes_are_timed_with_their_batches(model, recipe):
    optim = configure([f"model={model}", f"recipe={recipe}"]).settings.optim
    assert optim.model_dump().items() >= settings.BATCHING[model, recipe].items()


@pytest.mark.parametrize("name", [name for name in settings.SIZES if name in KNOWN])
def test_the_sizes_are_the_real_ones(name):
    architecture, values = settings.SIZES[name]
    config = AutoConfig.for_model(architecture, **values)
    with torch.device("meta"):
        parameters = auto_class(config).from_config(config).num_parameters()
    assert round(parameters, -6) == KNOWN[name][1].parameters


def test_the_command_prints_its_tables(in_this_process, capsys):
    main(["--toy", "--repeats", "1", "--only", "diarelay-epoch"])
    printed = capsys.readouterr().out
    assert "DiaRelay, an epoch" in printed
    assert "generated turns" in printed


def test_a_trained_model_is_timed_on_each_shape(in_this_process, finished, capsys):
    folder = finished("dialogxl", "xlnet")
    shapes.main([str(folder), "--seconds", "0.01"])
    lines = capsys.readouterr().out.splitlines()
    header, _, row = (line.split("|") for line in lines if line.startswith("|"))
    assert "2,000 turns" in map(str.strip, header)
    assert [float(cell.replace(",", "")) > 0 for cell in row[3:-1]] == [True] * 5


def test_it_needs_neither_hydra_nor_wandb_nor_bitsandbytes():
    absent = "sys.modules.update(dict.fromkeys(['hydra', 'omegaconf', 'wandb', 'bitsandbytes']))"
    code = f"import sys; {absent}; import benchmarks.__main__"
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[1])
