"""What each kind of temperature asks of a candidate. The pilot searches alike for all, and keeps the lowest score."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.features.sure_gain import sure_gain
from ergocert.core.features.transform import SHRINKAGES
from ergocert.core.losses import Outputs
from ergocert.core.pilot.candidate import Candidate
from ergocert.core.search.objective import Objective

TEMPERATURES: list[float] = [2 ** (power / 2) for power in range(60)]
_JUDGED_DRAWS = 6
_PATIENCE = 3
_SIZES_PER_CLIMB = 4
_FIRST_SHARE_OF_LIKELIHOOD = 0.1
# An error rate is blind to probabilities, and its very lowest bound can belong to one noisy weight. So a bound may
# be 1% looser for a training loss that is lower by 0.025.
_WORTH_OF_RISK = 0.4
MOST_OVER_LIKELIHOOD = 8
_HOPELESS = 1.5
# A draw loses k/(2λ) to the best network near it. The mean of the draws loses about this share of that.
_NOISE_KEPT = 0.1
_SURENESS = 0.9
_EMPTY_NATS = 1.0
_SHRINKAGE_BATCHES = 120

# From a candidate, some draws' outputs on the searched rows, and their nats, to their mean bound.
BoundOf = Callable[[Candidate, Outputs, float], float]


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


def dominants(candidates: Sequence[Candidate], temperatures: Sequence[float]) -> list[Candidate]:
    """The same for each temperature."""
    log_zs = np.array([candidate.log_zs(np.array(temperatures)) for candidate in candidates])
    return [candidates[place] for place in log_zs.argmax(axis=0)]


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
        widths = candidate.best_widths(objective.few_rows, temperature)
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
        favoured, picks = set(dominants(candidates, TEMPERATURES)), list[Pick]()
        share = _FIRST_SHARE_OF_LIKELIHOOD
        for candidate in (one for one in candidates if one in favoured):
            likelihood = self.rows / objective.loss.noise(candidate.polished.risk)
            # The best share changes slowly with the size, so it is sought afresh only now and then.
            if len(picks) % _SIZES_PER_CLIMB == 0:
                picks.append(self._climb(objective, candidate, share * likelihood, stride=2))
                share = picks[-1].temperature / likelihood
            else:
                picks.append(Pick(self.score(objective, candidate, share * likelihood), share * likelihood, candidate))
            best = min(picks, key=lambda pick: pick.score)
            if len(picks) - picks.index(best) > _PATIENCE and candidate.size > 1.5 * best.candidate.size + 10:
                break
        return self._climb(objective, best.candidate, best.temperature, stride=1)


@dataclass(frozen=True)
class MostAccurate(Goal):
    """By the training loss on the last training rows, which the search does not see."""

    inputs: Floats
    targets: Floats
    rows: float  # as many independent ones as the temperature may count
    paths: int = 0  # among the validated rows, that do not overlap

    _outputs: dict[Candidate, Outputs] = field(default_factory=dict)

    def _mean_outputs(self, candidates: Sequence[Candidate]) -> Floats:
        for one in candidates:
            if one not in self._outputs:
                self._outputs[one] = one.network.forward(one.centre, self.inputs).astype(np.float32)
        return np.asarray(np.mean([self._outputs[one] for one in candidates], axis=0, dtype=np.float64))

    def shrinkage(self, objective: Objective, candidates: Sequence[Candidate]) -> float:
        """How much of their mean's correction is shown to improve on no correction at all."""
        # The prior has no empty network, so one that is worse than none may still be favoured.
        highest = self.temperatures(objective, candidates[0])[-1]
        if (
            dominant(candidates, highest).log_z(highest)
            < -highest * objective.loss.mean(0 * objective.targets, objective.targets) - _EMPTY_NATS
        ):
            return 0.0
        outputs = self._mean_outputs(candidates)
        batches = np.array_split(np.arange(len(outputs)), min(len(outputs), _SHRINKAGE_BATCHES))

        def losses(shrinkage: float) -> Floats:
            return np.array([objective.loss.mean(shrinkage * outputs[rows], self.targets[rows]) for rows in batches])

        gains = {shrinkage: sure_gain(losses(0) - losses(shrinkage), self.paths, _SURENESS) for shrinkage in SHRINKAGES}
        shown = [shrinkage for shrinkage in SHRINKAGES if gains[shrinkage] > 0]
        return min(shown, key=lambda shrinkage: float(losses(shrinkage).mean()), default=0.0)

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
        outputs = self._mean_outputs(candidates)
        noise = _NOISE_KEPT * np.mean([one.size for one in candidates]) / (2 * temperature)
        return float(objective.loss.mean(outputs, self.targets) + noise)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        temperatures = self.temperatures(objective, candidates[-1])
        favoured = dict(zip(dominants(candidates, temperatures), temperatures, strict=True))
        picks = (Pick(self.score(objective, [one], highest), highest, one) for one, highest in favoured.items())
        return min(picks, key=lambda pick: pick.score)
