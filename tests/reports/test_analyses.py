import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score

from erc_bench.errors import UserError
from erc_bench.evaluation import analyses
from erc_bench.evaluation.grid import Grid
from erc_bench.evaluation.outcomes import Outcomes
from erc_bench.evaluation.plots import curves
from erc_bench.evaluation.records import ScoredTurn
from erc_bench.evaluation.runs import load_runs, read_runs
from tests.reports.made_up import LABELS, guesses, write_run


def cells_of(directory):
    return Grid.of(load_runs(directory)).cells


def labels_of(turns):
    return [turn.gold for turn in turns], [str(turn.predicted) for turn in turns]


def test_classes_confusions_and_positions_equal_scikit_learns(tmp_path):
    seeds = [guesses(0.5, seed) for seed in range(2)]
    for seed, turns in enumerate(seeds):
        write_run(tmp_path, seed=seed, turns=turns[::-1])
    (cell,) = cells_of(tmp_path)

    def mean_f1(average, spoken=range(9)):
        chosen = ([turn for turn in turns if turn.turn in spoken] for turns in seeds)
        f1 = [f1_score(*labels_of(each), labels=LABELS.names, average=average) for each in chosen]
        return 100 * np.mean(f1, axis=0)

    assert analyses.class_table([cell]).rows[0][1:4] == [f"{f1:.2f}" for f1 in mean_f1(None)]
    both = labels_of(seeds[0] + seeds[1])
    shares = confusion_matrix(*both, labels=[*LABELS.names, "None"], normalize="true")[:-1]
    assert analyses.confusion_shares(cell) == pytest.approx(100 * shares)
    spans = {1: [0], 2: [1, 2], 4: [3, 4, 5, 6], 8: [7, 8]}
    assert analyses.score_by_position(Outcomes.of(cell.runs), "weighted_f1") == pytest.approx(
        {start: mean_f1("weighted", spoken) for start, spoken in spans.items()}
    )


def test_a_shift_is_against_the_same_speakers_last_turn_in_that_dialogue(tmp_path):
    lines = [
        ("one", 0, "A", "joy", "joy"),  # first
        ("one", 1, "B", "anger", "anger"),  # first
        ("one", 2, "A", "joy", "joy"),  # steady
        ("one", 9, "B", "joy", "anger"),  # a shift, missed
        ("one", 10, "B", "neutral", "neutral"),  # a shift
        ("two", 0, "A", "anger", None),  # first, missed
    ]
    fields = ScoredTurn.model_fields
    turns = [ScoredTurn(**dict(zip(fields, (*line, None), strict=True))) for line in lines]
    write_run(tmp_path, turns=turns[::-1])
    (cell,) = cells_of(tmp_path)
    table = analyses.shift_table({cell: Outcomes.of(cell.runs)})
    assert table.rows == [["ours", "50.00 (2)", "0.00 (1)", "33.33 (3)"]]


def test_a_curve_joins_only_cells_that_differ_in_that_setting(tmp_path):
    for rate in ({}, {"optim.lr": 0.5}):
        for rank in ({"relay.rank": 16}, {}, {"relay.rank": 4}):
            write_run(tmp_path, overrides=rate | rank, skill=rank.get("relay.rank", 8) / 20)
    write_run(tmp_path, "other")
    found = curves(cells_of(tmp_path), "relay.rank")
    assert [(curve.name, curve.x) for curve in found] == [
        ("ours optim.lr=0.0001", [4, 8, 16]),
        ("ours optim.lr=0.5", [4, 8, 16]),
    ]
    assert found[0].y[0] < found[0].y[1] < found[0].y[2]


def test_turns_that_only_one_run_gets_right(tmp_path):
    turns = [guesses(0.4, seed) for seed in range(3)]
    run, *others = read_runs(write_run(tmp_path, seed=seed, turns=turns[seed]) for seed in range(3))
    expected = [
        (mine, [second.predicted, third.predicted])
        for mine, second, third in zip(*turns, strict=True)
        if mine.predicted == mine.gold != second.predicted and mine.gold != third.predicted
    ]
    assert expected and analyses.only_right(run, others) == expected

    elsewhere = read_runs([write_run(tmp_path, dataset={"hashes": {"test": "f6"}})])
    with pytest.raises(UserError, match="scored different turns"):
        analyses.only_right(run, elsewhere)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-20], "damaged at line 108"),
        (lambda text: text.partition("\n")[2], "does not give the scores"),
        (lambda text: text.replace("joy", "glee"), "does not give the scores"),
    ],
)
def test_damaged_predictions_are_named(tmp_path, damage, message):
    path = write_run(tmp_path) / "predictions.jsonl"
    path.write_text(damage(path.read_text()))
    with pytest.raises(UserError, match=f"{path}.*{message}"):
        Outcomes.of(load_runs(tmp_path))
