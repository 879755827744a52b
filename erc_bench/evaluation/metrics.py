"""Every metric as a function of one confusion matrix, in percent.

The matrix is `[labels, labels + 1]`: rows are gold labels, columns are predictions, and the last
column counts invalid generations, each a miss for its gold class and a false positive for none.
Leading dimensions are kept, so many resampled matrices are scored in one call.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from erc_bench.dialogue import LabelSet

INVALID = -1  # the predicted label of an invalid generation; it indexes the last column

Array = NDArray[np.float64]


def confusion_matrix(gold: ArrayLike, predicted: ArrayLike, classes: int) -> NDArray[np.int64]:
    confusion = np.zeros((classes, classes + 1), dtype=np.int64)
    np.add.at(confusion, (np.asarray(gold, dtype=int), np.asarray(predicted, dtype=int)), 1)
    return confusion


def class_f1(confusion: ArrayLike) -> Array:
    hits, gold, predicted = _counts(confusion)
    return _percent(2 * hits, gold + predicted)


def scores(confusion: ArrayLike, labels: LabelSet) -> dict[str, Array]:
    """`weighted_f1`, `macro_f1`, `micro_f1`, `accuracy`, and the dataset's own as `headline`."""
    hits, gold, predicted = _counts(confusion)
    f1 = class_f1(confusion)
    # Background turns stay in the matrix: an emotion predicted on one is a false positive.
    counted = np.array([name != labels.background for name in labels.names])
    values = {
        "weighted_f1": _percent((f1 / 100 * gold).sum(-1), gold.sum(-1)),
        "macro_f1": f1.mean(-1),
        "micro_f1": _percent(2 * hits @ counted, (gold + predicted) @ counted),
        "accuracy": _percent(hits.sum(-1), gold.sum(-1)),
    }
    return values | {"headline": values[labels.headline]}


def _counts(confusion: ArrayLike) -> tuple[Array, Array, Array]:
    """For each class: correct predictions, gold turns, predictions."""
    matrix = np.asarray(confusion, dtype=np.float64)
    return matrix.diagonal(axis1=-2, axis2=-1), matrix.sum(-1), matrix.sum(-2)[..., :-1]


def _percent(part: Array, whole: Array) -> Array:
    return 100 * part / np.where(whole > 0, whole, 1)
