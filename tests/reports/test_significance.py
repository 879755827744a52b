import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score

from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError
from erc_bench.evaluation.comparisons import compare, comparison_table
from erc_bench.evaluation.grid import Grid
from erc_bench.evaluation.outcomes import Outcomes
from erc_bench.evaluation.runs import load_runs
from erc_bench.evaluation.significance import RESAMPLES, Resampled, difference, holm
from tests.reports.made_up import guesses, write_run

LABELS = LabelSet(("a", "b", "c"))
DIALOGUES, LENGTH = 31, 52
DIALOGUE = np.repeat(np.arange(DIALOGUES), LENGTH)


def simulated_pair(random, gap=0.0, seed_noise=0.025, dialogue_noise=0.05, seeds=3):
    """Two systems on a fresh test set. Each suits some dialogues, and each seed has its luck."""
    gold = random.integers(3, size=len(DIALOGUE))
    difficulty = random.random(len(DIALOGUE))  # the same turns are hard for all
    pair = []
    for skill in (0.62 + gap, 0.62):
        suited = random.normal(0, dialogue_noise, DIALOGUES)[DIALOGUE]
        right = difficulty < skill + suited + random.normal(0, seed_noise, (seeds, 1))
        predicted = np.where(right, gold, (gold + 1) % 3)
        pair.append(Outcomes(LABELS, DIALOGUE, DIALOGUE, DIALOGUE, gold, predicted))
    return pair


def rejected(trials, **world):
    random = np.random.default_rng(0)
    pairs = (simulated_pair(random, **world) for _ in range(trials))
    found = (difference(*(Resampled.of(each, "weighted_f1") for each in pair)) for pair in pairs)
    return np.mean([each.p < 0.05 for each in found])


@pytest.mark.parametrize("world", [{}, {"dialogue_noise": 0}, {"seed_noise": 0}])
def test_equal_systems_are_rarely_told_apart(world):
    assert rejected(150, **world) <= 0.07  # 5%, and the chance in so few trials


def test_a_real_gap_is_found():
    assert rejected(40, gap=0.12) >= 0.85


def test_without_dialogue_noise_it_is_welchs_test():
    first, second = np.array([61.0, 64.5, 66.0]), np.array([58.0, 58.5, 60.0, 57.0])
    steady = np.zeros(RESAMPLES)
    found = difference(Resampled(first, steady, 31), Resampled(second, steady, 31))
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert found.p == pytest.approx(welch.pvalue)
    interval = (found.points - found.margin, found.points + found.margin)
    assert interval == pytest.approx(tuple(welch.confidence_interval()))


def test_with_one_seed_it_is_the_paired_t_test_over_dialogues():
    """On accuracy with dialogues of one length, the bootstrap has a closed form."""
    pair = simulated_pair(np.random.default_rng(1), gap=0.02, seeds=1)
    found = difference(*(Resampled.of(each, "accuracy") for each in pair))
    by_dialogue = [(each.predicted == each.gold).reshape(DIALOGUES, -1).mean(1) for each in pair]
    low, high = stats.ttest_rel(*by_dialogue).confidence_interval()
    assert found.margin == pytest.approx(100 * (high - low) / 2, rel=0.05)
    assert not found.covers_seeds


def test_scores_by_seed_equal_scikit_learns():
    outcomes, _ = simulated_pair(np.random.default_rng(2))
    expected = [f1_score(outcomes.gold, each, average="weighted") for each in outcomes.predicted]
    assert Resampled.of(outcomes, "weighted_f1").by_seed / 100 == pytest.approx(expected)


def test_holm_on_a_worked_example():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def compared(directory, baseline=None):
    grid = Grid.of(load_runs(directory))
    return compare(grid, {cell: Outcomes.of(cell.runs) for cell in grid.cells}, baseline)


def pairs(comparisons):
    return [(first.name, second.name) for first, second, _ in comparisons]


def test_pairs_never_cross_editions_and_a_baseline_narrows_them(tmp_path):
    for model in "abc":
        write_run(tmp_path, model, dataset={"edition": "dialogxl"})
    write_run(tmp_path, "d", dataset={"edition": "diarelay"})
    assert pairs(compared(tmp_path)[0]) == [("a", "b"), ("a", "c"), ("b", "c")]
    assert pairs(compared(tmp_path, baseline="b")[0]) == [("a", "b"), ("c", "b")]
    with pytest.raises(UserError, match="'e' is no model here"):
        compared(tmp_path, baseline="e")


def test_identical_predictions_and_a_single_seed_are_said_to_be_so(tmp_path):
    write_run(tmp_path, "a")
    write_run(tmp_path, "b")
    table = comparison_table(compared(tmp_path)[0])
    assert table.rows[0][3:] == ["not covered", "+0.00", "+0.00 to +0.00", "1.000", "1.000"]
    assert "seed noise is not covered" in table.notes[-1]


def test_the_table_corrects_for_the_number_of_comparisons(tmp_path):
    for model, skill in {"a": 0.5, "b": 0.6, "c": 0.65}.items():
        write_run(tmp_path, model, skill=skill)
    comparisons, _ = compared(tmp_path)
    smallest = min(comparison.difference.p for comparison in comparisons)
    assert min(row[-1] for row in comparison_table(comparisons).rows) == f"{3 * smallest:.3f}"


def test_copies_of_the_data_with_other_dialogue_ids_are_paired(tmp_path):
    turns = guesses(0.5, 0)
    padded = [turn.model_copy(update={"dialogue": f"e{turn.dialogue[1:]:0>3}"}) for turn in turns]
    write_run(tmp_path, "a", turns=turns)
    write_run(tmp_path, "b", turns=padded)
    (comparison,), _ = compared(tmp_path)
    assert comparison.difference.margin == 0


def test_runs_that_scored_other_turns_are_not_tested(tmp_path):
    write_run(tmp_path, "a")
    write_run(tmp_path, "b", turns=guesses(0.5, 0)[:40], limited=True)
    note = "No test of a against b [cut short] on meld: they scored different turns."
    assert compared(tmp_path) == ([], [note])
