import csv
import io
import json
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from erc_bench.cli import main
from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.evaluation.report import Report
from erc_bench.evaluation.runs import load_runs
from tests.reports.made_up import write_run

SAMPLE = load_corpus(named("sample"))
TURNS = [
    (dialogue.id, number, turn.label)
    for dialogue in SAMPLE.splits["test"]
    for number, turn in enumerate(dialogue.turns)
    if turn.label
]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(wrong_every=3):
    """Right, but for every few turns, which get joy or no label."""
    wrong = ["joy", None]
    return [
        {"dialogue": id, "turn": turn, "predicted": gold if at % wrong_every else wrong[at % 2]}
        for at, (id, turn, gold) in enumerate(TURNS)
    ]


def json_lines(lines):
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def spreadsheet(lines):
    text = io.StringIO()
    rows = [
        [each["dialogue"], f"{each['turn']}.0", (each["predicted"] or "").title()] for each in lines
    ]
    csv.writer(text, delimiter=";").writerows([["Dialogue_ID", "Turn", "Predicted"], *rows])
    return f"\ufeff{text.getvalue()}"


def score(text, *options, name="answers.jsonl", data="sample"):
    Path(name).write_text(text, encoding="utf-8")
    main(["score", name, "--data", data, *options])


@pytest.mark.parametrize(
    ("name", "written"), [("a.jsonl", json_lines), ("a.json", json.dumps), ("a.csv", spreadsheet)]
)
def test_scores_equal_scikit_learns_in_any_layout_and_order(capsys, name, written):
    score(written(answers()[::-1]), "--json", name=name)
    gold, predicted = [gold for *_, gold in TURNS], [str(each["predicted"]) for each in answers()]
    expected = f1_score(gold, predicted, labels=SAMPLE.labels.names, average="weighted")
    assert json.loads(capsys.readouterr().out)["headline"] == pytest.approx(100 * expected)
    assert not Path("runs").exists()


def test_missing_extra_and_repeated_turns_are_refused_by_name():
    missing, repeated, *rest = answers()
    with pytest.raises(SystemExit) as refusal:
        score(json_lines([repeated, *rest, repeated, missing | {"turn": 99}]), "--name", "theirs")
    for fault, turn in {"missing": 0, "repeated": 1, "extra": 99}.items():
        assert f"1 {fault}: dialogue {missing['dialogue']} turn {turn}\n" in str(refusal.value)
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("first_line", "message"),
    [
        (json.dumps(answers()[0] | {"predicted": 3}), "line 1: '3' is not one of neutral, joy"),
        ('{"dialogue": "51", "turn": 0, "label": "joy"}', "no column 'predicted'.*--column"),
        ('{"dialogue": "51", "predicted": "joy"}', "line 1: a prediction needs a dialogue and a"),
        (json.dumps(answers()[0] | {"turn": "u1"}), "line 1: the turn 'u1' is not a whole number"),
        ('{"dialogue": ', "line 1: invalid JSON"),
        ('"joy"', "line 1: expected an object"),
    ],
)
def test_a_bad_line_is_named(first_line, message):
    with pytest.raises(SystemExit, match=message):
        score(f"{first_line}\n{json_lines(answers()[1:])}")


def test_unlabelled_turns_need_no_prediction_and_own_data_is_non_standard(capsys):
    Path("test.csv").write_text("dialogue,text,label\n1,Hi,joy\n1,Hm,\n1,No,anger\n1,So,\n")
    guessed = "dialogue,turn,guess\n1,0,joy\n1,1,joy\n1,2,anger\n"
    score(guessed, "--test", "test.csv", "--column", "guess", name="a.csv", data="custom")
    printed = capsys.readouterr().out
    assert "custom (non-standard), test: 2 turns" in printed
    assert printed.count("100.00") == 4


def test_saved_predictions_join_tables_and_tests_but_have_no_cost():
    for seed in (0, 1):
        score(json_lines(answers(3 + seed)), "--name", "../theirs", "--seed", str(seed))
    turns = load_runs("runs")[0].predictions()
    dataset = {"hashes": SAMPLE.hashes}
    write_run(Path("runs"), data="sample", turns=turns, labels=SAMPLE.labels, dataset=dataset)

    report = Report.of(load_runs("runs"))

    scores, differences = report.printed
    assert [(row[0], row[-1][-3:]) for row in scores.rows] == [
        ("../theirs", "(2)"),
        ("ours", "(1)"),
    ]
    assert differences.rows[0][1] == "../theirs protocol=external"
    (cost,) = (table for table in report.sections[0].tables if table.title.startswith("Cost"))
    assert [row[0].split()[0] for row in cost.rows] == ["ours"]


def test_saving_again_is_harmless_and_never_replaces_other_predictions():
    for _ in range(2):
        score(json_lines(answers()), "--name", "theirs")
    (run,) = load_runs("runs")
    kept = run.predictions()
    with pytest.raises(SystemExit, match="holds other predictions of theirs with seed 0"):
        score(json_lines(answers(5)), "--name", "theirs")
    assert run.predictions() == kept


def test_options_that_would_do_nothing_are_refused():
    with pytest.raises(SystemExit, match="needs --name"):
        score(json_lines(answers()), "--into", "runs")
    with pytest.raises(SystemExit, match="Only test predictions are saved"):
        score(json_lines(answers()), "--name", "theirs", "--split", "dev")
