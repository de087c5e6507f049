"""Which dependence a long-run bound rests on: that of its own errors, or that of the whole state."""

from dataclasses import dataclass, field

import numpy as np

from ergocert.core.arrays import Floats
from ergocert.core.certificate.entry import PREDICTORS, PredictorName, Side
from ergocert.core.certificate.subjects import ByPredictor, Scored, Subject
from ergocert.core.dependence.assess import assess
from ergocert.core.dependence.errors import from_errors
from ergocert.core.dependence.result import Dependence, withhold
from ergocert.core.dependence.spells import unless_refuted
from ergocert.core.dependence.trajectory import Trajectory
from ergocert.core.metrics.metric import PartName
from ergocert.core.metrics.predictions import class_chances
from ergocert.core.rows.cycles import covered_seasons
from ergocert.core.rows.target import Measure, TargetRows

_LEAST_VARIATION = 1e-9  # of the range. Less is rounding
_PARTS: dict[PartName, str] = {
    "metric": "the error of {}",
    "difference": "the gap between {} and the baseline",
    "numerator": "the metric's numerator for {}",
    "denominator": "the metric's denominator for {}",
}


def _name_of(part: PartName, predictor: str) -> str:
    return _PARTS[part].format(PREDICTORS[predictor])


def oriented(fractions: Floats, side: Side) -> Floats:
    """A lower bound is 1 less an upper bound on 1 − ℓ."""
    return fractions if side == "upper" else 1 - fractions


def _bounded_parts(scored: Scored) -> list[PartName]:
    """A comparison stands or falls by its difference."""
    return ["difference"] if "difference" in scored.parts else list(scored.parts)


@dataclass(frozen=True)
class Grounds:
    """For one target. Scores and the state's dependence are each worked out once, and only if they are needed."""

    rows: TargetRows
    predictions: ByPredictor
    states_delta: float
    _scores: dict[tuple[Measure, PredictorName], Scored] = field(default_factory=dict)
    _states: dict[Measure, Dependence] = field(default_factory=dict)

    def scored(self, measure: Measure, predictor: PredictorName) -> Scored:
        if (measure, predictor) not in self._scores:
            self._scores[measure, predictor] = Scored.of(measure, self.predictions[predictor], self.rows.outcomes)
        return self._scores[measure, predictor]

    def _trajectory(self, measure: Measure) -> Trajectory:
        known, scores = measure.known, {name: self.scored(measure, name) for name in self.predictions}
        return Trajectory(
            measure.series if known.all() else measure.series.take(known),
            covered_seasons(self.rows.spec.seasons or [], int(known.sum())),
            measure.states,
            [(one if one.ndim == 1 else class_chances(one).max(axis=1))[known] for one in self.predictions.values()],
            {
                _name_of(part, name): scored.parts[part].fractions[known]
                for name, scored in scores.items()
                for part in _bounded_parts(scored)
            },
            self.rows.target.name,
        )

    def of_state(self, measure: Measure) -> Dependence:
        """What refutes the mixing of the model's rows refutes that of any rows that hold more."""
        if measure is not self.rows.main and not (main := self.of_state(self.rows.main)).spacings:
            return main
        if measure not in self._states:
            found = assess(self._trajectory(measure), self.rows.spec.dependence, self.states_delta)
            if found.report.basis == "estimated" and not np.ptp(self.rows.outcomes[measure.known]):
                reason = "The target never changes in these rows, so they may all be one spell. Send more rows."
                found = withhold(found.report, "too_few_rows", reason)
            self._states[measure] = found
        return self._states[measure]

    def rests_on_errors(self, subject: Subject) -> bool:
        """Errors that never vary have no dependence to measure."""
        parts = (subject.scored.parts[name].fractions[subject.counted] for name in _bounded_parts(subject.scored))
        is_asked = subject.evidence == "holdout" and self.rows.spec.dependence.of == "errors"
        return is_asked and all(np.ptp(values) > _LEAST_VARIATION for values in parts)

    def of(self, subject: Subject, part: PartName, side: Side) -> Dependence:
        values = oriented(subject.scored.parts[part].fractions[subject.counted], side)
        if not self.rests_on_errors(subject) or np.ptp(values) <= _LEAST_VARIATION:
            # The state has been tested against high spells of what it watches, and not against any other.
            is_tested = side == "upper" and part in _bounded_parts(subject.scored)
            return unless_refuted([] if is_tested else [values], self.of_state(subject.measure))
        series, metrics = subject.measure.series.take(subject.counted), {_name_of(part, subject.predictor): values}
        return from_errors(
            Trajectory(series, self.rows.spec.seasons or [], metrics=metrics, target=self.rows.target.name)
        )
