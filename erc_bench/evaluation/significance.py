"""Is one method better than another, given both the test set's noise and the seeds'?

The difference of two mean scores has two standard errors:

- over dialogues, from a paired bootstrap. Turns of one dialogue are not independent, so whole
  dialogues are resampled, and the same ones for both methods;
- over seeds, from Welch's formula. A bootstrap of three seeds would be far too narrow.

Each is scaled by its own t quantile before they are combined (Banerjee's interval), so a spread
estimated from few seeds stays as uncertain as it is:

    margin(alpha) = sqrt(sum over both of (t(1 - alpha / 2, freedom) * error) ** 2)

The p-value is the alpha at which the margin reaches the difference.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import stdtrit

from erc_bench.evaluation.metrics import Array
from erc_bench.evaluation.outcomes import Outcomes

ALPHA = 0.05
RESAMPLES = 1000  # only their variance is used, so small p-values need no more
SMALLEST_P = 1e-12


class Resampled(NamedTuple):
    """A method's scores on one test set."""

    by_seed: Array  # [seeds]
    by_resample: Array  # [RESAMPLES], each a mean over the seeds
    dialogues: int

    @classmethod
    def of(cls, outcomes: Outcomes, metric: str) -> Self:
        dialogues = outcomes.dialogues
        # The fixed seed is what pairs methods: all draw the same dialogues.
        draws = np.random.default_rng(0).integers(dialogues, size=(RESAMPLES, dialogues))
        times_drawn = np.array([np.bincount(draw, minlength=dialogues) for draw in draws], float)
        confusions = outcomes.confusions(outcomes.dialogue, dialogues)
        resampled = np.tensordot(times_drawn, confusions, axes=(1, 1))  # [RESAMPLES, seeds, ...]
        return cls(
            outcomes.score(confusions.sum(1), metric),
            outcomes.score(resampled, metric).mean(1),
            dialogues,
        )


class Difference(NamedTuple):
    points: float
    margin: float  # of the 95% confidence interval
    p: float
    covers_seeds: bool  # false if either method has one seed


class _Noise(NamedTuple):
    error: float
    freedom: float


def difference(first: Resampled, second: Resampled) -> Difference:
    """`first` minus `second`, which were scored on the same two or more dialogues."""
    points = float(first.by_seed.mean() - second.by_seed.mean())
    noises = [_dialogue_noise(first, second), _seed_noise(first.by_seed, second.by_seed)]

    def margin(alpha: float) -> float:
        return math.hypot(*(stdtrit(freedom, alpha / 2) * error for error, freedom in noises))

    if abs(points) <= max(margin(1), 1e-9):  # equal, but for rounding
        p = 1.0
    elif abs(points) >= margin(SMALLEST_P):
        p = SMALLEST_P
    else:
        log_p = brentq(lambda log: margin(math.exp(log)) - abs(points), math.log(SMALLEST_P), 0)
        p = math.exp(log_p)
    return Difference(points, margin(ALPHA), p, min(len(first.by_seed), len(second.by_seed)) > 1)


def holm(p_values: Sequence[float]) -> Array:
    """Holm's correction: the chance of any false finding among them all stays below alpha."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def _dialogue_noise(first: Resampled, second: Resampled) -> _Noise:
    count = first.dialogues
    # A bootstrap's variance is too small by (count - 1) / count.
    variance = (first.by_resample - second.by_resample).var() * count / (count - 1)
    return _Noise(math.sqrt(variance), count - 1)


def _seed_noise(*methods: Array) -> _Noise:
    parts = [(each.var(ddof=1) / len(each), len(each) - 1) for each in methods if len(each) > 1]
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return _Noise(0, math.inf)
    return _Noise(math.sqrt(variance), variance**2 / sum(part**2 / n for part, n in parts))
