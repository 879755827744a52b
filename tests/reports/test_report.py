import csv
import html
import re
import shlex
import subprocess
import sys
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from hydra.core.override_parser.overrides_parser import OverridesParser
from markdown_it import MarkdownIt

from erc_bench.cli import main
from erc_bench.dialogue import LabelSet
from erc_bench.evaluation.grid import Grid
from erc_bench.evaluation.runs import load_runs
from erc_bench.evaluation.tuning import final_command, rankings
from tests.reports.made_up import write_run

MODEL = "=<b>*$x^2$*</b>|_a_"
LABELS = LabelSet(("<script>", r"[50% & #{~}\x]", "高兴--`a`"))


def report(directory, *options):
    main(["report", str(directory), *options])


def plots_in(page):
    found = re.findall(r'alt="([^"]*)" src="data:image/svg\+xml;base64,([^"]*)"', page)
    return {title: ElementTree.fromstring(b64decode(svg)) for title, svg in found}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Each file of a report on awkward names, by its suffix, from a process of its own."""
    directory = tmp_path_factory.mktemp("runs")
    for overrides in ({}, {"relay.rank": 4}):
        write_run(directory, MODEL, labels=LABELS, overrides=overrides)
    script = "import sys, erc_bench.cli; erc_bench.cli.main(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-Werror", "-c", script, "report", directory], check=True)
    return {path.suffix: path.read_text("utf-8") for path in (directory / "report").iterdir()}


def test_the_page_is_self_contained_and_has_its_plots(written):
    assert set(written) == {".md", ".tex", ".csv", ".html"}
    assert not re.search(r'(src|href)="(?!data:|#)', written[".html"])
    titles = list(plots_in(written[".html"]))
    assert titles[:3] == [
        "Score by seed",
        "Score by relay.rank",
        "Score by position in the dialogue",
    ]
    assert sum(title.startswith("Score against cost") for title in titles) == 3


def test_names_stay_text_in_html_plots_and_markdown(written):
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(written[".md"])
    for page in (written[".html"], rendered):
        texts = {html.unescape(text) for text in re.findall(r">([^<]*)</t[dh]>", page)}
        assert {MODEL, *LABELS.names} <= texts
        assert "<script>" not in page and "<b>" not in page
    plots = plots_in(written[".html"])
    assert MODEL in plots["Score by relay.rank"].itertext()
    assert f"{MODEL} relay.rank=4" in plots["Score by seed"].itertext()


def test_names_stay_text_in_latex_and_csv(written):
    latex = written[".tex"]
    assert r"{[}50\% \& \#\{\textasciitilde{}\}\textbackslash{}x{]} & 高兴-{}-" in latex
    assert r"{*}\$x\textasciicircum{}2\${*}" in latex
    assert r"\DeclareUnicodeCharacter{9AD8}" in latex
    assert {line["model"] for line in csv.DictReader(written[".csv"].splitlines())} == {f"'{MODEL}"}


def test_without_predictions_the_tables_are_made_and_the_rest_is_named(tmp_path, capsys):
    write_run(tmp_path / "runs", "bare", seed=0)
    write_run(tmp_path / "runs", "bare", seed=1, predictions=False)
    write_run(tmp_path / "runs", "tuned", protocol="tune")

    report(tmp_path / "runs", "--metric", "accuracy", "--out", str(tmp_path / "out"))

    printed = capsys.readouterr().out
    assert "meld accuracy" in printed and "(2)" in printed
    assert re.search(r"Skipped significance tests, .* for: bare\.", printed)
    assert "1 of 3 runs have no test scores (protocol=tune)" in printed
    page = (tmp_path / "out/test-accuracy.html").read_text("utf-8")
    assert "F1 by class" in page and "Confusion matrices" in page
    assert "Score by position" not in page


def test_dev_ranks_by_the_mean_over_seeds_and_prints_the_winners_command(tmp_path, capsys):
    for rank, skills in {4: (0.95, 0.2), 16: (0.75, 0.75), 32: (0.3,)}.items():
        for seed, skill in enumerate(skills):
            overrides = {"relay.rank": rank}
            write_run(tmp_path, seed=seed, dev_skill=skill, overrides=overrides, protocol="tune")
    write_run(tmp_path, skill=0.99)  # not part of the tuning

    report(tmp_path, "--split", "dev")

    printed = capsys.readouterr().out
    assert re.findall(r"^\d +ours .*rank=(\d+)", printed, re.MULTILINE) == ["16", "4", "32"]
    assert "recipe=fast protocol=standard relay.rank=16 seed=0,1,2\n" in printed
    assert "not all run with the same seeds" in printed


def test_test_scores_rank_nothing(tmp_path):
    write_run(tmp_path, overrides={"relay.rank": 4}, skill=0.9, dev_skill=0.3)
    write_run(tmp_path, overrides={"relay.rank": 16}, skill=0.3, dev_skill=0.9)
    ((winner, _),) = rankings(Grid.of(load_runs(tmp_path), "dev"))
    assert winner.name == "ours relay.rank=16"
    with pytest.raises(ValueError, match="never choose"):
        rankings(Grid.of(load_runs(tmp_path), "test"))


def test_the_shell_and_hydra_read_the_final_command_back(tmp_path):
    values = [1e-05, -3, True, None, [2, 2, 4, 4], "1623", "null", "a, b's $HOME", 'é "x"', ""]
    settings = {f"model.s{number}": value for number, value in enumerate(values)}
    overrides = settings | {"trainer.limit_train_batches": 5}
    write_run(tmp_path, overrides=overrides, backbone="some/hub-name", protocol="tune")

    (cell,) = Grid.of(load_runs(tmp_path), "dev").cells
    *typed, _seeds = shlex.split(final_command(cell))[3:]

    read = {
        each.key_or_group: each.value() for each in OverridesParser.create().parse_overrides(typed)
    }
    assert read == settings | {
        "model": "ours",
        "data": "meld",
        "backbone.name": "some/hub-name",
        "recipe": "fast",
        "protocol": "standard",
    }


def test_what_cannot_be_reported_says_why(tmp_path):
    with pytest.raises(SystemExit, match="is not a folder"):
        report(tmp_path / "absent")
    with pytest.raises(SystemExit, match="no finished run"):
        report(tmp_path)
    write_run(tmp_path, protocol="tune")
    with pytest.raises(SystemExit, match="--split dev"):
        report(tmp_path)
    (tmp_path / "report").write_text("mine")
    with pytest.raises(SystemExit, match=r"Cannot write to .* --out"):
        report(tmp_path, "--split", "dev")
    assert (tmp_path / "report").read_text() == "mine"
