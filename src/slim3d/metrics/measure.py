"""A score as sums over rows, from which its value on any subset or resample follows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000
CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Measure:
    counts: np.ndarray  # [rows, K]
    combine: Callable[[np.ndarray], np.ndarray]  # sums [..., K] to scores [...]
    by_subset: bool = True

    def value(self, rows: np.ndarray | slice = slice(None)) -> float | None:
        counts = self.counts[rows]
        return float(self.combine(counts.sum(0))) if len(counts) else None

    def interval(self, scene_ids: Sequence[str]) -> tuple[float, float] | None:
        """The 95% bootstrap interval. Whole scenes are drawn, as one scene's rows are not independent."""
        names, scene_of_row = np.unique(scene_ids, return_inverse=True)
        if len(names) < 2:
            return None
        sums = np.zeros((len(names), self.counts.shape[1]))
        np.add.at(sums, scene_of_row, self.counts)
        draws = np.random.default_rng(0).multinomial(len(sums), np.full(len(sums), 1 / len(sums)), RESAMPLES)
        low, high = np.quantile(self.combine(draws @ sums), [0.025, 0.975])
        return float(low), float(high)


def mean(values: ArrayLike, by_subset: bool = True) -> Measure:
    column = np.asarray(values, dtype=float)
    counts = np.stack([column, np.ones_like(column)], axis=1)
    return Measure(counts, lambda sums: sums[..., 0] / sums[..., 1], by_subset)


def calibration_error(probabilities: ArrayLike, correct: ArrayLike) -> Measure:
    """The expected calibration error, over bins of equal width."""
    stated = np.asarray(probabilities, dtype=float)
    bins = (stated * CALIBRATION_BINS).astype(int).clip(0, CALIBRATION_BINS - 1)
    counts = np.zeros((len(stated), CALIBRATION_BINS + 1))
    counts[np.arange(len(stated)), bins], counts[:, -1] = stated - np.asarray(correct), 1
    return Measure(counts, lambda sums: np.abs(sums[..., :-1]).sum(-1) / sums[..., -1])
