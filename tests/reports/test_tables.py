import csv
import json
import shutil
import statistics

import pytest
from sklearn.metrics import accuracy_score, f1_score

from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError
from erc_bench.evaluation.grid import Grid
from erc_bench.evaluation.published import published_table
from erc_bench.evaluation.runs import load_runs
from erc_bench.evaluation.tables import score_csv, score_table, summary
from tests.reports.made_up import LABELS, guesses, write_run

DAILY = LabelSet(LABELS.names, "micro_f1", background="neutral")


def grid_of(directory, **options):
    return Grid.of(load_runs(directory), **options)


def f1(average, labels=LABELS.names):
    return lambda gold, predicted: f1_score(gold, predicted, labels=labels, average=average)


@pytest.mark.parametrize(
    ("labels", "metric", "reference"),
    [
        (LABELS, "headline", f1("weighted")),
        (DAILY, "headline", f1("micro", ["joy", "anger"])),
        (LABELS, "macro_f1", f1("macro")),
        (LABELS, "accuracy", accuracy_score),
    ],
)
def test_mean_and_deviation_equal_an_independent_computation(tmp_path, labels, metric, reference):
    scores = []
    for seed in range(3):
        turns = guesses(0.5, seed)
        write_run(tmp_path, seed=seed, turns=turns, labels=labels)
        gold, predicted = [turn.gold for turn in turns], [str(turn.predicted) for turn in turns]
        scores.append(100 * reference(gold, predicted))
    mean, deviation = statistics.mean(scores), statistics.stdev(scores)

    grid = grid_of(tmp_path, metric=metric)

    assert score_table(grid).rows == [["ours", "minilm", f"{mean:.2f} ± {deviation:.2f} (3)"]]
    (line,) = csv.DictReader(score_csv(grid).splitlines())
    assert float(line["mean"]) == round(mean, 2)
    assert float(line["standard_deviation"]) == round(deviation, 2)
    assert line["settings"] == "protocol=standard recipe=fast"


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"protocol": "diarelay"}, "protocol=diarelay"),
        ({"recipe": "paper"}, "recipe=paper"),
        ({"backbone": "roberta-base"}, "roberta-base"),
        ({"backbone_revision": "f6"}, "[revision f6]"),
        ({"method_source": "f6"}, "[source f6]"),
        ({"limited": True}, "[cut short]"),
        ({"ranks": 2}, "[ranks 2]"),
        ({"overrides": {"relay.rank": 4}}, "relay.rank=4"),
        ({"config": {"seed": 1, "relay": {"rank": 8}, "optim": {"lr": 0.5}}}, "[optim.lr 0.5]"),
        ({"dataset": {"edition": "diarelay"}}, "meld (diarelay edition)"),
        ({"dataset": {"standard": False}}, "meld (non-standard)"),
        ({"dataset": {"hashes": {"train": "f6", "dev": "b2", "test": "c3"}}}, "[train data f6]"),
        ({"dataset": {"hashes": {"train": "a1", "dev": "b2", "test": "f6"}}}, "meld [test f6]"),
    ],
)
def test_runs_that_differ_are_kept_apart_and_say_how(tmp_path, change, shown):
    text = summary([write_run(tmp_path, seed=0), write_run(tmp_path, seed=1, **change)])
    assert text.count(" (1)") == 2
    assert shown in text


def test_a_seed_counts_once_and_keeps_its_predictions(tmp_path):
    original = write_run(tmp_path / "later", seed=0)
    write_run(tmp_path, seed=1)
    shutil.copytree(original, tmp_path / "0", ignore=shutil.ignore_patterns("*.jsonl"))

    grid = grid_of(tmp_path)

    (cell,) = grid.cells
    assert [(run.record.seed, run.has_predictions) for run in cell.runs] == [(0, True), (1, True)]
    assert grid.repeats == ["Seed 0 of ours on meld is in 2 folders, and counts once."]


def test_a_swept_setting_becomes_rows_in_order_with_its_default(tmp_path):
    shared = {"trainer.max_epochs": 1, "optim.lanes": 2, "optim.turns": 3}
    for overrides in ({"relay.rank": 16}, {}, {"relay.rank": 4}):
        write_run(tmp_path, overrides=overrides | shared)
    table = score_table(grid_of(tmp_path))
    assert [row[2] for row in table.rows] == ["relay.rank=4", "relay.rank=8", "relay.rank=16"]
    assert "trainer.max_epochs=1" in table.notes[1]


def test_defaults_that_differ_by_dataset_are_one_row(tmp_path):
    write_run(tmp_path, data="meld", config={"optim": {"lr": 1e-6}})
    write_run(tmp_path, data="emorynlp", config={"optim": {"lr": 7e-6}})
    (row,) = score_table(grid_of(tmp_path)).rows
    assert [cell.endswith("(1)") for cell in row] == [False, False, True, True]


def test_summary_shows_dev_scores_only_of_runs_that_never_read_test(tmp_path):
    folders = [write_run(tmp_path, "final"), write_run(tmp_path, "tuned", protocol="tune")]
    test, dev = summary(folders).split("Dev scores")
    assert "final" in test and "tuned" not in test
    assert "tuned" in dev and "final" not in dev
    assert summary([]) == "No run finished."


def test_runs_are_found_at_any_depth_and_through_links_but_not_in_hidden_folders(tmp_path):
    write_run(tmp_path / "runs/a/b", "deep")
    write_run(tmp_path / "runs/.old", "hidden")
    (tmp_path / "runs/link").symlink_to(write_run(tmp_path / "elsewhere", "linked"))
    (tmp_path / "runs/a/loop").symlink_to(tmp_path / "runs")
    assert [run.record.model for run in load_runs(tmp_path / "runs")] == ["deep", "linked"]


def test_every_unreadable_record_is_named(tmp_path):
    write_run(tmp_path)
    cut, newer, misshapen = (write_run(tmp_path, seed=seed) / "result.json" for seed in (1, 2, 3))
    cut.write_text(cut.read_text()[:100])
    newer.write_text('{"format_version": 99}')
    record = json.loads(misshapen.read_text())
    record["metrics"]["test"]["confusion"].pop()
    misshapen.write_text(json.dumps(record))

    with pytest.raises(UserError) as raised:
        load_runs(tmp_path)

    for fault in (f"{cut} is damaged", f"{newer} was written by a newer", f"{misshapen} is dam"):
        assert fault in str(raised.value)


def test_published_scores_match_the_dataset_and_metric_and_say_what_they_use(tmp_path):
    write_run(tmp_path, data="meld")
    write_run(tmp_path, data="dailydialog", labels=DAILY)
    write_run(tmp_path, data="iemocap", dataset={"standard": False})

    def published(**options):
        table = published_table(grid_of(tmp_path, **options))
        return {(row[0].split(" [")[0], row[1]): row[3:] for row in table.rows}

    assert published()["DialogXL", "XLNet-base"] == ["", "5", "54.93", "62.41"]
    assert published()["COSMIC", "RoBERTa"] == ["later turns, outside knowledge", "", "", "65.21"]
    assert published(metric="accuracy")["DiaRelay", "Qwen3-8B"] == ["", "3", "", "71.15"]
    assert ("DialogXL", "XLNet-base") not in published(metric="accuracy")
