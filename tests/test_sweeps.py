"""Sweeps, through the real command."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from erc_bench.data.catalogue import named
from erc_bench.data.locating import locate
from erc_bench.training.dashboard import dashboard
from tests.helpers import RUN_PY, read_result


@pytest.fixture
def command(arguments, tmp_path):
    def completed(*more, **environment):
        flags = [word for word in more if word == "-m"]
        settings = ["trainer.max_epochs=1", "trainer.log_every_n_steps=2", *more[len(flags) :]]
        return subprocess.run(
            [sys.executable, RUN_PY, *flags, *arguments("dialogxl", "bert"), *settings],
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )

    return completed


@pytest.fixture
def empty_server(tmp_path_factory):
    """The address of a local server that has nothing, and takes nothing."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("empty"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def runs_in(folder, results="runs"):
    return [path.parent for path in folder.glob(f"{results}/*/result.json")]


def test_a_failed_job_stops_no_other_and_is_named_at_the_end(command, tmp_path, tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "données, Ann's (1).csv"  # is no sweep, and no error
    shutil.copy(locate(named("sample"), "train"), file)
    paths = ["data=custom", f"data.train={file}", "results_dir=résultats"]
    sweep = command("-m", "model=xlnet,dialogxl,utterance", *paths)
    assert sweep.returncode == 1
    assert sorted(read_result(run)["model"] for run in runs_in(tmp_path, "résultats")) == [
        "dialogxl",
        "utterance",
    ]
    assert "utterance" in sweep.stdout.partition("Test scores")[2]
    assert "model=xlnet does not run on" in sweep.stderr.partition("1 of 3 jobs failed")[2]
    assert "Warning" not in sweep.stderr
    assert "Traceback" not in sweep.stderr
    assert os.listdir(tmp_path) == ["résultats"]  # noqa: PTH208


def test_an_unreachable_backbone_gives_a_short_message(command, empty_server, tmp_path):
    environment = {"HF_ENDPOINT": empty_server, "HF_HUB_CACHE": str(tmp_path / "cache")}
    failed = command("backbone.name=xlnet-base", **environment)
    assert failed.returncode == 1
    assert failed.stderr.startswith(
        "error: The backbone xlnet/xlnet-base-cased is not in the cache"
    )
    assert len(failed.stderr.splitlines()) == 2
    assert not runs_in(tmp_path)


@pytest.mark.parametrize(
    "launcher",
    [("hydra/launcher=gpus", "hydra.launcher.n_jobs=2"), ("hydra/launcher=submitit_local",)],
)
def test_launchers_finish_a_sweep(command, tmp_path, launcher):
    sweep = command("-m", "seed=0,1", *launcher)
    assert sweep.returncode == 0, sweep.stderr
    assert sorted(read_result(run)["seed"] for run in runs_in(tmp_path)) == [0, 1]
    assert "(2)" in sweep.stdout.partition("Test scores")[2]


def test_the_slurm_launcher_requeues(command):
    shown = command("hydra/launcher=slurm", "--cfg", "hydra", "--package", "hydra.launcher").stdout
    assert "SlurmLauncher" in shown
    assert "max_num_timeout: 20" in shown


def test_an_offline_wandb_sweep_reads_back(command, sample, tmp_path):
    sweep = command("-m", "logger=wandb", "seed=0,1", "model.mem_len=20,40")
    assert sweep.returncode == 0, sweep.stderr
    seen, groups = set(), set()
    for run in runs_in(tmp_path):
        (logged,) = run.glob("wandb/offline-run-*")
        read = json.loads(
            subprocess.check_output([sys.executable, "-m", "wandb", "leet", "summary", logged])
        )
        result, summary = read_result(run), read["summary"]
        assert (read["state"], read["run_id"]) == ("finished", result["id"][:32])
        assert read["config"] == result["config"]
        assert summary["test/headline"] == result["metrics"]["test"]["headline"]
        assert summary["dev/headline"] == result["dev_by_epoch"][0]
        assert {"train/loss", "test/f1/joy", "test/confusion_table"} <= set(summary)
        for section in dashboard("someone", "erc-bench").sections:
            for panel in section.panels:
                assert panel.title in summary

        sent = b"".join(path.read_bytes() for path in logged.rglob("*") if path.is_file())
        texts = (t.text for split in sample.splits.values() for d in split for t in d.turns)
        assert not any(text.encode() in sent for text in texts if len(text) > 15)
        (group,) = set(re.findall(rb"dialogxl-sample-toy-bert-[0-9a-f]{8}", sent))
        seen.add((result["config"]["model"]["mem_len"], result["seed"]))
        groups.add((result["config"]["model"]["mem_len"], group))
    assert seen == {(20, 0), (20, 1), (40, 0), (40, 1)}
    assert len(groups) == len({group for _, group in groups}) == 2


def test_a_run_survives_a_wandb_server_that_refuses_it(command, empty_server, tmp_path):
    environment = {
        "WANDB_MODE": "online",
        "WANDB_BASE_URL": empty_server,
        "WANDB_API_KEY": "0" * 40,
    }
    done = command("logger=wandb", **environment)
    assert done.returncode == 0, done.stderr
    assert "Logging offline" in done.stderr
    (run,) = runs_in(tmp_path)
    assert list(run.glob("wandb/offline-run-*"))
