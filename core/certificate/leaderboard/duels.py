"""This decides which candidates are shown to beat which, from what each measured on blocks of the past.

A duel is the `next_period` comparison of two candidates. All the pairs are worked out at once, and in the results
`[..., i, j]` says whether candidate i beats candidate j.
"""

import numpy as np

from ergocert.core import next_period
from ergocert.core.arrays import Flags, Floats
from ergocert.core.certificate.next_period.ends import LEAST_DELTA
from ergocert.core.certificate.records.validation import RankingBlocks
from ergocert.core.metrics.metric import Metric

_ROUNDING = 1e-9


def duel_delta(delta: float, candidates: int) -> float:
    """Give each duel's δ. The best candidate is dropped only if it loses one of its own duels, so they share δ."""
    return max(delta / max(candidates - 1, 1), LEAST_DELTA)


def as_losses(metric: Metric, values: Floats) -> Floats:
    """Turn a metric's values into ones where lower is better."""
    return metric.range - values if metric.definition.better == "higher" else values


def _gaps(metric: Metric, losses: Floats) -> Floats:
    """Turn [..., candidates, stretches] losses into [..., pairs, stretches] gaps, which favour the first below 0."""
    firsts, seconds = (losses[..., places, :] for places in np.triu_indices(losses.shape[-2], 1))
    return firsts - seconds if metric.units.low < 0 else next_period.contrast(firsts, seconds)


def _by_candidates(count: int, first_wins: Flags, second_wins: Flags) -> Flags:
    """Lay out the results of [..., pairs] as [..., winners, losers]."""
    (firsts, seconds), wins = np.triu_indices(count, 1), np.zeros((*first_wins.shape[:-1], count, count), bool)
    wins[..., firsts, seconds], wins[..., seconds, firsts] = first_wins, second_wins
    return wins


def measured_better(losses: Floats) -> Flags:
    """Say which of [..., candidates] measured less than which, by more than rounding."""
    ours, theirs = losses[..., :, None], losses[..., None, :]
    return np.asarray(theirs - ours > _ROUNDING * np.abs(theirs))


def shown_better(metric: Metric, losses: Floats, blocks: RankingBlocks, delta: float) -> Flags:
    """Say which candidates will lose less than which over the next period, from [..., candidates, blocks] losses.

    Half of δ is room for the normal approximation, as in every claim about the next period.
    """
    gaps, lengths = _gaps(metric, losses), np.array(blocks.origins, float)
    count, unit = len(lengths), float(lengths.mean())
    is_telling = ~np.isnan(gaps).any(axis=-1) & (2 * (gaps == 0).sum(axis=-1) <= count)
    varies = is_telling & (np.ptp(gaps, axis=-1) > _ROUNDING * np.abs(gaps).max(axis=-1))
    # A gap that never varies has no spread to go by, so only its sign counts, as in so many tosses of a coin.
    below = np.where(gaps[..., 0] < 0, 1 - 0.5**count, 0.5**count)
    if varies.any():
        below[varies] = next_period.chance_below_zero(
            gaps[varies], blocks.gap / unit, blocks.ahead / unit, lengths / unit, blocks.year and blocks.year / unit
        )
    return _by_candidates(losses.shape[-2], is_telling & (1 - below < delta / 2), is_telling & (below < delta / 2))


def just_overtaken(metric: Metric, losses: Floats) -> Flags:
    """Say which candidates have just fallen behind which, from [..., candidates, windows] losses.

    That is so where they lost the last window, and did worse in it than in any other.
    """
    gaps = _gaps(metric, losses)
    earlier, last = gaps[..., :-1], gaps[..., -1]
    highest, lowest = np.fmax.reduce(earlier, axis=-1, initial=0), np.fmin.reduce(earlier, axis=-1, initial=0)
    return _by_candidates(losses.shape[-2], last > highest, last < lowest)
