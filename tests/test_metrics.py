import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from erc_bench.data.catalogue import named
from erc_bench.dialogue import LabelSet
from erc_bench.evaluation.metrics import INVALID, class_f1, confusion_matrix, scores

SETTINGS = named("dailydialog")
DAILYDIALOG = LabelSet(SETTINGS.labels, SETTINGS.headline, SETTINGS.background)


def random_case(seed, classes):
    """Skewed, so that some classes never occur, with invalid generations in every other case."""
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 200)
    gold, predicted = (rng.choice(classes, size, p=rng.dirichlet([0.4] * classes)) for _ in "gp")
    return gold, np.where(rng.random(size) < 0.2 * (seed % 2), INVALID, predicted)


@pytest.mark.parametrize("seed", range(30))
def test_metrics_equal_scikit_learn(seed):
    classes = 2 + seed % 6
    gold, predicted = random_case(seed, classes)
    confusion = confusion_matrix(gold, predicted, classes)
    ours = scores(confusion, LabelSet(tuple("abcdefg"[:classes])))
    options = {"labels": range(classes), "zero_division": 0}
    for average in ("weighted", "macro", "micro"):
        expected = f1_score(gold, predicted, average=average, **options)
        assert ours[f"{average}_f1"] == pytest.approx(100 * expected)
    assert ours["accuracy"] == pytest.approx(100 * accuracy_score(gold, predicted))
    assert ours["headline"] == ours["weighted_f1"]
    assert class_f1(confusion) == pytest.approx(
        100 * f1_score(gold, predicted, average=None, **options)
    )


@pytest.mark.parametrize("seed", range(10))
def test_dailydialog_is_micro_f1_over_the_six_emotions(seed):
    gold, predicted = random_case(seed, 7)
    emotions = [i for i, name in enumerate(DAILYDIALOG.names) if name != "neutral"]
    expected = f1_score(gold, predicted, labels=emotions, average="micro", zero_division=0)
    ours = scores(confusion_matrix(gold, predicted, 7), DAILYDIALOG)
    assert ours["headline"] == pytest.approx(100 * expected)


def test_an_emotion_predicted_on_a_neutral_turn_is_a_false_positive():
    neutral, anger = map(DAILYDIALOG.names.index, ("neutral", "anger"))
    confusion = confusion_matrix([neutral] * 3 + [anger], [anger] * 4, 7)
    assert scores(confusion, DAILYDIALOG)["headline"] == pytest.approx(40)
