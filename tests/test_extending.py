"""The example in docs/extending.md, and what `erc-bench check` catches."""

from dataclasses import replace
from pathlib import Path

import pytest
import torch

import erc_bench
from erc_bench.checks import behaviour
from erc_bench.cli import main
from erc_bench.errors import UserError
from erc_bench.methods.baselines import Utterance
from erc_bench.training.composition import configure
from erc_bench.training.run import run

DOCS = Path(__file__).parents[1] / "docs"
EXAMPLE = DOCS / "example"


@pytest.fixture(autouse=True)
def importable_example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE)


def test_the_page_shows_the_example_as_it_is():
    page = (DOCS / "extending.md").read_text()
    code = (EXAMPLE / "running_mean.py").read_text()
    assert code[code.index("class ") :] in page
    assert (EXAMPLE / "conf/model/running_mean.yaml").read_text() in page


def test_the_example_passes_the_checks(capsys):
    main(["check", "model=running_mean", "--config-dir", str(EXAMPLE / "conf")])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["ok"] * len(
        behaviour.CHECKS
    )


def test_the_example_trains_and_loads(arguments, tmp_path):
    from running_mean import RunningMean

    settings = [f"results_dir={tmp_path}", "trainer.max_epochs=1", "model.decay=0.5"]
    folder = run(configure(arguments("running_mean", "bert", *settings), EXAMPLE / "conf"))
    with pytest.raises(UserError, match="Pass the class"):
        erc_bench.load(folder)
    assert erc_bench.load(folder, method=RunningMean).method.decay == 0.5


class Peeking(Utterance):
    def features(self, chunks, memory):
        vectors, memory = super().features(chunks, memory)
        parts = vectors.split([*map(len, chunks)])
        return torch.cat([part + part[-1] for part in parts]), memory


class Leaking(Utterance):
    """Keeps its state on the module, so it runs on from one dialogue into the next."""

    uses_context = True
    previous = 0

    def features(self, chunks, memory):
        vectors, memory = super().features(chunks, memory)
        rows = []
        for vector in vectors:
            rows.append(vector + self.previous)
            self.previous = vector.detach().clone()
        return torch.stack(rows), memory


class NeverDropping(Utterance):
    def on_fit_start(self):
        pass


@pytest.mark.parametrize(
    ("method", "check"),
    [
        (Peeking, behaviour.later_turns_change_no_score),
        (Peeking, behaviour.chunk_length_changes_no_score),
        (Leaking, behaviour.batch_companions_change_no_score),
        (Leaking, behaviour.dialogue_order_changes_no_score),
        (Leaking, behaviour.validation_leaves_training_alone),
        (NeverDropping, behaviour.dropout_is_on_in_training),
    ],
)
def test_the_checks_catch_a_faulty_method(subject, method, check):
    honest = subject("utterance", "bert")
    job = replace(honest.job, spec=replace(honest.job.spec, method=method))
    assert not check(replace(honest, job=job))


def test_the_command_fails_on_a_faulty_method(capsys):
    with pytest.raises(SystemExit, match="checks failed"):
        main(["check", "model=utterance", f"model._target_={__name__}.Peeking"])
    assert "FAILED  later turns change no score" in capsys.readouterr().out
