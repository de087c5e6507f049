"""A goal scores candidates for one way of choosing the temperature. The pilot keeps the lowest score."""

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

# It takes a candidate, some draws' outputs on the searched rows and their nats, and returns their mean bound.
BoundOf = Callable[[Candidate, Outputs, float], float]


class Pick(NamedTuple):
    """A pick is a candidate with its temperature and its score, of which lower is better."""

    score: float
    temperature: float
    candidate: Candidate


class Goal(ABC):
    """A goal says which candidate and temperature the pilot should prefer. The search is the same for every goal."""

    def worth_following(self, objective: Objective, falling: Iterator[Candidate]) -> Iterator[Candidate]:
        """Yield a pruning path's candidates, largest first, for as long as smaller ones may yet be better."""
        return falling

    @abstractmethod
    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        """Pick the best candidate and a temperature for it. With `near`, the temperature may be kept at that one's."""


def dominant(candidates: Sequence[Candidate], temperature: float) -> Candidate:
    """Return the candidate around which the Gibbs posterior has most mass, at this temperature."""
    return max(candidates, key=lambda candidate: candidate.log_z(temperature))


def dominants(candidates: Sequence[Candidate], temperatures: Sequence[float]) -> list[Candidate]:
    """Return, for each temperature, the candidate around which the Gibbs posterior has most mass."""
    log_zs = np.array([candidate.log_zs(np.array(temperatures)) for candidate in candidates])
    return [candidates[place] for place in log_zs.argmax(axis=0)]


@dataclass(frozen=True)
class Fixed(Goal):
    """This goal seeks the network that the Gibbs posterior favours at a given temperature."""

    temperature: float

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        """Pick the candidate around which the posterior has most mass at the fixed temperature."""
        best = dominant(candidates, self.temperature)
        return Pick(-best.log_z(self.temperature), self.temperature, best)


class LeastRisk(Goal):
    """This goal, the `erm` estimator's, seeks the least training loss. Candidates already keep to the size limit."""

    def worth_following(self, objective: Objective, falling: Iterator[Candidate]) -> Iterator[Candidate]:
        """Keep only the first two candidates of a pruning path, which are its largest."""
        return islice(falling, 2)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        """Pick the candidate with the least training loss."""
        best = min(candidates, key=lambda candidate: candidate.polished.risk)
        return Pick(best.polished.risk, math.inf, best)


class Estimate(NamedTuple):
    """This is the estimated bound and mean training loss of a typical draw around a candidate."""

    bound: float
    risk: float


@dataclass(frozen=True)
class Tightest(Goal):
    """This goal seeks the network and the temperature whose draws would have the lowest bound."""

    bound_of: BoundOf
    rows: int

    def estimate(self, objective: Objective, candidate: Candidate, temperature: float) -> Estimate:
        """Estimate the bound and the training loss of draws around a candidate, from a few Gaussian draws."""
        widths = candidate.best_widths(objective.few_rows, temperature)
        risks, outputs = objective.risks_and_outputs(candidate.draws(widths, _JUDGED_DRAWS))
        return Estimate(self.bound_of(candidate, outputs, candidate.nats(widths)), float(risks.mean()))

    def score(self, objective: Objective, candidate: Candidate, temperature: float) -> float:
        """Score a candidate by its estimated bound, raised a little for its training loss. Lower is better."""
        bound, risk = self.estimate(objective, candidate, temperature)
        return bound * (1 + _WORTH_OF_RISK * risk)

    def _climb(self, objective: Objective, candidate: Candidate, first: float, stride: int) -> Pick:
        """Find a candidate's locally best temperature, by moving from `first` along the grid, `stride` at a time."""
        scores: dict[int, float] = {}
        place = min(range(len(TEMPERATURES)), key=lambda other: abs(math.log(TEMPERATURES[other] / first)))
        while True:
            nearby = [other for other in (place, place - stride, place + stride) if 0 <= other < len(TEMPERATURES)]
            scores |= {new: self.score(objective, candidate, TEMPERATURES[new]) for new in nearby if new not in scores}
            if place == (place := min(nearby, key=scores.__getitem__)):
                return Pick(scores[place], TEMPERATURES[place], candidate)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        """Pick the candidate and temperature with the best estimated bound. With `near`, keep its temperature."""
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
    """This goal seeks the least loss on the last training rows, which the search does not see."""

    inputs: Floats
    targets: Floats
    rows: float  # how many independent rows the temperature may count
    paths: int = 0  # how many forecast paths the validation rows hold without overlap

    _outputs: dict[Candidate, Outputs] = field(default_factory=dict)

    def _mean_outputs(self, candidates: Sequence[Candidate]) -> Floats:
        """Return the mean of the candidates' outputs on the validation rows, as [rows, outputs]."""
        for one in candidates:
            if one not in self._outputs:
                self._outputs[one] = one.network.forward(one.centre, self.inputs).astype(np.float32)
        return np.asarray(np.mean([self._outputs[one] for one in candidates], axis=0, dtype=np.float64))

    def shrinkage(self, objective: Objective, candidates: Sequence[Candidate]) -> float:
        """Choose what share of the candidates' mean correction to keep, or 0 if none is shown to beat no correction."""
        if objective.loss.tilt:
            return 1.0  # the level lies in the middle, and only the whole correction reaches another quantile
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
            """Return the mean loss on each batch of validation rows, when this share of the correction is kept."""
            return np.array([objective.loss.mean(shrinkage * outputs[rows], self.targets[rows]) for rows in batches])

        gains = {shrinkage: sure_gain(losses(0) - losses(shrinkage), self.paths, _SURENESS) for shrinkage in SHRINKAGES}
        shown = [shrinkage for shrinkage in SHRINKAGES if gains[shrinkage] > 0]
        return min(shown, key=lambda shrinkage: float(losses(shrinkage).mean()), default=0.0)

    def worth_following(self, objective: Objective, falling: Iterator[Candidate]) -> Iterator[Candidate]:
        """Yield ever smaller candidates, until one's validation loss is far above the best so far."""
        least = math.inf
        for candidate in falling:
            yield candidate
            least = min(least, score := self.score(objective, [candidate], math.inf))
            if score > _HOPELESS * least:
                return

    def temperatures(self, objective: Objective, largest: Candidate) -> list[float]:
        """List the temperatures worth trying, in rising order, up to a multiple of a likelihood's temperature.

        Far past that, the draws only crowd together, and their bound grows.
        """
        highest = MOST_OVER_LIKELIHOOD * self.rows / objective.loss.noise(largest.polished.risk)
        return [temperature for temperature in TEMPERATURES if temperature <= max(1, highest)]

    def score(self, objective: Objective, candidates: Sequence[Candidate], temperature: float) -> float:
        """Return the validation loss of the candidates' mean, plus an allowance for the noise of the draws."""
        outputs = self._mean_outputs(candidates)
        noise = _NOISE_KEPT * np.mean([one.size for one in candidates]) / (2 * temperature)
        return float(objective.loss.mean(outputs, self.targets) + noise)

    def best_of(self, objective: Objective, candidates: Sequence[Candidate], near: Pick | None = None) -> Pick:
        """Pick the best on the validation rows, among the candidates that some temperature favours."""
        temperatures = self.temperatures(objective, candidates[-1])
        favoured = dict(zip(dominants(candidates, temperatures), temperatures, strict=True))
        picks = (Pick(self.score(objective, [one], highest), highest, one) for one, highest in favoured.items())
        return min(picks, key=lambda pick: pick.score)
