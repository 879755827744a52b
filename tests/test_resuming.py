"""A broken run ends as an unbroken one does, on one device or two."""

import errno
import fcntl
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import torch

from erc_bench.errors import UserError
from erc_bench.training import claims
from erc_bench.training.checkpoints import Checkpoints
from erc_bench.training.composition import configure
from erc_bench.training.plan import Plan
from erc_bench.training.ranks import free_gpu
from erc_bench.training.run import run
from tests.conftest import MODELS
from tests.helpers import (
    RUN_PY,
    Interrupted,
    assert_close,
    probability_table,
    read_predictions,
    read_result,
)


def assert_same_result(resumed, unbroken):
    assert read_result(resumed)["dev_by_epoch"] == read_result(unbroken)["dev_by_epoch"]
    assert_close(*(probability_table(read_predictions(folder)) for folder in (resumed, unbroken)))
    assert not list(resumed.glob("*.ckpt"))


@pytest.mark.parametrize(
    "variant",
    [("dialogxl", "bert", "optim.averaging=0.5", "optim.layer_decay=0.5"), ("diarelay", "qwen3")],
    ids="-".join,
)
def test_a_run_broken_after_every_step_ends_the_same(arguments, tmp_path, monkeypatch, variant):
    settings = ["trainer.max_epochs=2", "optim.lanes=2", "optim.turns=3", "optim.lr=3e-3"]
    settings += ["trainer.limit_train_batches=3", "checkpoint.every_steps=1"]
    unbroken = run(configure(arguments(*variant, *settings, f"results_dir={tmp_path / 'a'}")))

    save = Checkpoints._save_if_due

    def save_and_break(self, trainer):
        save(self, trainer)
        raise Interrupted

    monkeypatch.setattr(Checkpoints, "_save_if_due", save_and_break)
    job = configure(arguments(*variant, *settings, f"results_dir={tmp_path / 'b'}"))
    for _ in range(5):
        with pytest.raises(Interrupted):
            run(job)
    weights = torch.load(Plan.of(job).folder / "last.ckpt")["state_dict"]
    assert (
        sum(map(torch.numel, weights.values()))
        == read_result(unbroken)["cost"]["trainable_parameters"]
    )
    resumed = run(job)
    assert read_result(resumed)["resumed_from_step"] == 5
    assert_same_result(resumed, unbroken)


@pytest.mark.parametrize(
    ("variant", "devices"),
    [
        (MODELS[0], 1),
        ((*MODELS[1], "model.context_window=0"), 1),  # so all context must come through the relay
        ((*MODELS[1], "model.context_window=1", "relay.gradient_span=3"), 2),
    ],
    ids=str,
)
def test_a_killed_run_ends_the_same(arguments, sample, tmp_path, variant, devices):
    settings = ["trainer.max_epochs=2", "optim.lanes=2", "optim.turns=3", "optim.lr=3e-3"]
    settings += [f"trainer.devices={devices}", "optim.token_budget=200"]
    command = arguments(*variant, *settings, f"results_dir={tmp_path / 'b'}")
    with subprocess.Popen(
        [sys.executable, RUN_PY, *command, "checkpoint.every_steps=3"], start_new_session=True
    ) as process:
        while process.poll() is None and not list(tmp_path.glob("b/*/last.ckpt")):
            time.sleep(0.005)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL

    unbroken_command = arguments(*variant, *settings, f"results_dir={tmp_path / 'a'}")
    if devices > 1:  # as a sweep, whose second job must start its own ranks too
        both = [*command[:-1], "results_dir=a,b"]
        subprocess.run([sys.executable, RUN_PY, "-m", *both], cwd=tmp_path, check=True)
    unbroken, resumed = run(configure(unbroken_command)), run(configure(command))
    assert [read_result(folder)["ranks"] for folder in (unbroken, resumed)] == [devices] * 2
    assert read_result(resumed)["resumed_from_step"] >= 3
    assert_same_result(resumed, unbroken)
    turns = [(d.id, number) for d in sample.splits["test"] for number in range(len(d.turns))]
    assert [(line["dialogue"], line["turn"]) for line in read_predictions(resumed)] == turns
    assert read_result(resumed)["metrics"]["test"]["turns"] == len(turns)


def test_two_ranks_train_as_one_with_twice_the_lanes(arguments, tmp_path):
    """With one dev and one test dialogue, so that a rank has none to score."""
    rows = [
        f"{d},{'AB'[t % 2]},word {d * t},{'xyz'[(d + t) % 3]}"
        for d in range(9)
        for t in range(1 + d * d % 13)
    ]
    (file := tmp_path / "talk.csv").write_text("\n".join(["dialogue,speaker,text,label", *rows]))
    settings = ["data=custom", f"data.train={file}", f"results_dir={tmp_path}", "optim.turns=2"]
    settings += ["backbone.lora.dropout=0", "relay.gradient_span=1", "trainer.max_epochs=1"]
    one, two = (
        run(configure(arguments("diarelay", "llama", *settings, *split)))
        for split in (["optim.lanes=4"], ["optim.lanes=2", "trainer.devices=2"])
    )
    assert read_result(two)["ranks"] == 2
    assert_same_result(two, one)


def test_a_full_disk_leaves_the_last_good_checkpoint(arguments, tmp_path, monkeypatch):
    settings = ["trainer.max_epochs=1", "checkpoint.every_steps=2", f"results_dir={tmp_path}"]
    job, save = configure(arguments("dialogxl", "bert", *settings)), torch.save

    def save_until_full(checkpoint, path):
        if checkpoint["global_step"] > 2:
            path.write_bytes(b"half")
            raise OSError(28, "No space left on device")
        save(checkpoint, path)

    with monkeypatch.context() as patch, pytest.raises(UserError, match="is the disk full"):
        patch.setattr(torch, "save", save_until_full)
        run(job)
    assert read_result(run(job))["resumed_from_step"] == 2


def test_without_file_locks_a_dead_nodes_claim_lapses(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    monkeypatch.setattr(claims, "LEASE_SECONDS", 0.6)
    with claims.claimed(tmp_path):
        with pytest.raises(UserError, match="Another job"), claims.claimed(tmp_path):
            pass
        left_behind = (tmp_path / ".lease").read_text().replace(socket.gethostname(), "other-node")
    assert "other-node" in left_behind
    (tmp_path / ".lease").write_text(left_behind)
    with claims.claimed(tmp_path):
        assert "other-node" not in (tmp_path / ".lease").read_text()


def test_jobs_side_by_side_get_a_gpu_each(tmp_path):
    with free_gpu(tmp_path, 2) as first:
        with free_gpu(tmp_path, 2) as second:
            assert {first, second} == {0, 1}
        with free_gpu(tmp_path, 2) as third:
            assert third == second
