"""The manual's commands work, and its links lead somewhere."""

import io
import re
import shlex
import shutil
from pathlib import Path

import pytest

from erc_bench.cli import main
from erc_bench.data.catalogue import named
from erc_bench.data.locating import locate
from erc_bench.training.composition import configure
from erc_bench.training.plan import checked_outline

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
NEED_A_NETWORK = ("fetch", "dashboard")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def commands(program):
    """The arguments of each command that starts with `program`."""
    text = "".join(block for page in PAGES for block in blocks(page, "bash")).replace("\\\n", "")
    lines = text.replace("python run.py", "erc-bench train").splitlines()
    typed = (line.removeprefix(program) for line in lines if line.startswith(program))
    return sorted({tuple(shlex.split(line, comments=True)) for line in typed})


@pytest.mark.parametrize("words", commands("erc-bench train "), ids=" ".join)
def test_a_training_command_gives_a_valid_job(words, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs/example")
    config_dir = ROOT / words[-1] if "--config-dir" in words else None
    # Of a sweep, the last job: the first is often the default.
    settings = [re.sub(r"=.*,", "=", word) for word in words if "=" in word]
    job = configure(settings, config_dir)
    assert checked_outline(job).kind in job.spec.method.backbone_kinds


@pytest.fixture
def workspace(finished, tmp_path, monkeypatch):
    """The files that the manual speaks of, with the sample as every dataset. Gives a run."""
    monkeypatch.chdir(tmp_path)
    for model, architecture in (("dialogxl", "bert"), ("utterance", "roberta")):
        folder = shutil.copytree(finished(model, architecture), Path("runs/heads", model))
    for name in ("answers.jsonl", "seed1.jsonl"):
        shutil.copy(folder / "predictions.jsonl", name)
    for name in ("more.csv", "emorynlp_test_final.csv"):
        shutil.copy(locate(named("sample"), "test"), name)
    Path("chats.csv").write_text(*blocks(ROOT / "docs/custom-data.md", "csv"))
    return folder


@pytest.mark.parametrize(
    "words",
    [w for w in commands("erc-bench ") if w[0] not in ("train", "check", *NEED_A_NETWORK)],
    ids=" ".join,
)
def test_a_quick_command_runs(words, workspace, monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("Ann: I got the job!\n"))
    capsys.readouterr()
    stand_ins = {"RUN": str(workspace), "meld": "sample", "emorynlp": "sample"}
    words = words[: words.index(">")] if ">" in words else words
    main([stand_ins.get(word, word) for word in words])
    assert re.search(r"joy|weighted F1|accuracy", capsys.readouterr().out)


def test_the_reports_page_python_runs(workspace, capsys):
    (code,) = blocks(ROOT / "docs/reports.md", "python")
    exec(code.replace('"meld"', '"sample"'), {})
    assert "Test scores" in capsys.readouterr().out


def test_every_make_target_exists():
    targets = re.findall(r"^(\w+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert {"demo", "test"} <= {words[0] for words in commands("make ")} <= set(targets)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
