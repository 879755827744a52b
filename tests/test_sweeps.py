"""Sweeps, through the real command."""

import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.helpers import RUN_PY, read_result


@pytest.fixture
def command(arguments, tmp_path):
    def completed(*more, **environment):
        settings = ["trainer.max_epochs=1", "trainer.log_every_n_steps=2", *more]
        return subprocess.run(
            [sys.executable, RUN_PY, *arguments("dialogxl", "bert"), *settings],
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


def runs_in(folder):
    return [path.parent for path in folder.glob("runs/*/result.json")]


def test_a_failed_job_stops_no_other_and_is_named_at_the_end(command, tmp_path):
    sweep = command("-m", "model=xlnet,dialogxl,utterance")
    assert sweep.returncode == 1
    assert sorted(read_result(run)["model"] for run in runs_in(tmp_path)) == [
        "dialogxl",
        "utterance",
    ]
    assert "utterance" in sweep.stdout.partition("Test scores")[2]
    assert "model=xlnet does not run on" in sweep.stderr.partition("1 of 3 jobs failed")[2]
    assert "Warning" not in sweep.stderr
    assert "Traceback" not in sweep.stderr
    assert os.listdir(tmp_path) == ["runs"]  # noqa: PTH208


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
    groups = {}
    for run in runs_in(tmp_path):
        (logged,) = run.glob("wandb/offline-run-*")
        summary = json.loads(
            subprocess.check_output([sys.executable, "-m", "wandb", "leet", "summary", logged])
        )
        print(json.dumps(summary))
        assert False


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
