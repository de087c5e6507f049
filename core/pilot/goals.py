"""What each kind of temperature asks of a candidate. The pilot searches alike for all, and keeps the lowest score."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.rows.encoding import TRUSTS
from ergocert.core.rows.evidence import sure_gain
from ergocert.core.search.objective import Objective

TEMPERATURES: list[float] = [2 ** (power / 2) for power in range(60)]
_JUDGED_DRAWS = 6
_PATIENCE = 5
# An error rate is blind to probabilities, and its very lowest bound can belong to one noisy weight. So a bound may
# be 1% looser for a training loss that is lower by 0.025.
_WORTH_OF_RISK = 0.4
MOST_OVER_LIKELIHOOD = 8
_HOPELESS = 1.5
# A draw loses k/(2λ) to the best network near it. The mean of the draws loses about this share of that.
_NOISE_KEPT = 0.1
_SURENESS = 0.9
_EMPTY_NATS = 1.0
_TRUST_BATCHES = 120

# From a candidate, some draws' outputs on the searched rows, and their nats, to their mean bound.
BoundOf = Callable[[Candidate, Floats, float], float]


class Pick(NamedTuple):
    score: float
    temperature: float
    candidate: Candidate


class Goal(ABC):
    def worth_following(self, objective: Objective, falling: Iterator[Candidate]) -> Iterator[Candidate]:
        """A pruning path, for as long as smaller networks may yet be better."""
        return falling

    @abstractmethod
    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        """With `near`, at its temperature."""


def dominant(candidates: Sequence[Candidate], temperature: float) -> Candidate:
    """The one that the Gibbs posterior favours."""
    return max(candidates, key=lambda candidate: candidate.log_z(temperature))


@dataclass(frozen=True)
class Fixed(Goal):
    temperature: float

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        best = dominant(candidates, self.temperature)
        return Pick(-best.log_z(self.temperature), self.temperature, best)


class LeastRisk(Goal):
    """The erm estimator's. Candidates already keep to the most weights allowed."""

    def worth_following(self, objective: Objective, falling: Iterator[Candidate]) -> Iterator[Candidate]:
        return islice(falling, 2)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        best = min(candidates, key=lambda candidate: candidate.polished.risk)
        return Pick(best.polished.risk, math.inf, best)


class Estimate(NamedTuple):
    """Of a typical draw around a candidate."""

    bound: float
    risk: float


@dataclass(frozen=True)
class Tightest(Goal):
    bound_of: BoundOf
    rows: int

    def estimate(self, objective: Objective, candidate: Candidate, temperature: float) -> Estimate:
        widths = candidate.best_widths(objective, temperature)
        risks, outputs = objective.risks_and_outputs(candidate.draws(widths, _JUDGED_DRAWS))
        return Estimate(self.bound_of(candidate, outputs, candidate.nats(widths)), float(risks.mean()))

    def score(self, objective: Objective, candidate: Candidate, temperature: float) -> float:
        bound, risk = self.estimate(objective, candidate, temperature)
        return bound * (1 + _WORTH_OF_RISK * risk)

    def _climb(self, objective: Objective, candidate: Candidate, first: float, stride: int) -> Pick:
        scores: dict[int, float] = {}
        place = min(range(len(TEMPERATURES)), key=lambda other: abs(math.log(TEMPERATURES[other] / first)))
        while True:
            nearby = [other for other in (place, place - stride, place + stride) if 0 <= other < len(TEMPERATURES)]
            scores |= {new: self.score(objective, candidate, TEMPERATURES[new]) for new in nearby if new not in scores}
            if place == (place := min(nearby, key=scores.__getitem__)):
                return Pick(scores[place], TEMPERATURES[place], candidate)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        if near:
            return min(
                (Pick(self.score(objective, one, near.temperature), near.temperature, one) for one in candidates),
                key=lambda pick: pick.score,
            )
        favoured = {dominant(candidates, temperature) for temperature in TEMPERATURES}
        picks: list[Pick] = []
        for candidate in (one for one in candidates if one in favoured):
            first = 0.1 * self.rows / objective.loss.noise(candidate.polished.risk)
            picks.append(self._climb(objective, candidate, first, stride=2))
            best = min(picks, key=lambda pick: pick.score)
            if len(picks) - picks.index(best) > _PATIENCE and candidate.size > 2 * best.candidate.size + 20:
                break
        return self._climb(objective, best.candidate, best.temperature, stride=1)


@dataclass(frozen=True)
class MostAccurate(Goal):
    """By the training loss on the last training rows, which the search does not see."""

    inputs: Floats
    targets: Floats
    rows: float  # as many independent ones as the temperature may count
    paths: int = 0  # among the validated rows, that do not overlap

    def trust(self, objective: Objective, candidates: Sequence[Candidate]) -> float:
        """How much of their mean's correction is shown to improve on no correction at all."""
        # The prior has no empty network, so one that is worse than none may still be favoured.
        highest = self.temperatures(objective, candidates[0])[-1]
        if (
            dominant(candidates, highest).log_z(highest)
            < -highest * objective.loss.mean(0 * objective.targets, objective.targets) - _EMPTY_NATS
        ):
            return 0.0
        outputs = np.mean([one.network.forward(one.centre, self.inputs) for one in candidates], axis=0)
        batches = np.array_split(np.arange(len(outputs)), min(len(outputs), _TRUST_BATCHES))

        def losses(trust: float) -> Floats:
            return np.array([objective.loss.mean(trust * outputs[rows], self.targets[rows]) for rows in batches])

        gains = {trust: sure_gain(losses(0) - losses(trust), self.paths, _SURENESS) for trust in TRUSTS}
        shown = [trust for trust in TRUSTS if gains[trust] > 0]
        return min(shown, key=lambda trust: float(losses(trust).mean()), default=0.0)

    def worth_following(self, objective: Objective, falling: Iterator[Candidate]) -> Iterator[Candidate]:
        least = math.inf
        for candidate in falling:
            yield candidate
            least = min(least, score := self.score(objective, [candidate], math.inf))
            if score > _HOPELESS * least:
                return

    def temperatures(self, objective: Objective, largest: Candidate) -> list[float]:
        """Far past the temperature of a likelihood, the draws only crowd together, and their bound grows."""
        highest = MOST_OVER_LIKELIHOOD * self.rows / objective.loss.noise(largest.polished.risk)
        return [temperature for temperature in TEMPERATURES if temperature <= max(1, highest)]

    def score(self, objective: Objective, candidates: Sequence[Candidate], temperature: float) -> float:
        """Of their mean."""
        outputs = np.mean([one.network.forward(one.centre, self.inputs) for one in candidates], axis=0)
        noise = _NOISE_KEPT * np.mean([one.size for one in candidates]) / (2 * temperature)
        return float(objective.loss.mean(outputs, self.targets) + noise)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        favoured = {
            dominant(candidates, temperature): temperature
            for temperature in self.temperatures(objective, candidates[-1])
        }
        picks = (Pick(self.score(objective, [one], highest), highest, one) for one, highest in favoured.items())
        return min(picks, key=lambda pick: pick.score)
