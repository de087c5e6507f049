"""This divides δ among a certificate's bounds. The parts follow from the spec alone, whichever bounds will stand."""

from typing import Literal, NamedTuple, Self

from ergocert.core.certificate.records.entry import EvidenceKind
from ergocert.core.spec import AnySpec, Claim, PredictorName

Kind = Literal["bounds", "comparisons"]
Key = tuple[Kind, PredictorName, EvidenceKind, Claim]

_REQUIREMENTS = 0.8
_GROUPS = 0.1  # however many they are, so that asking for them hardly loosens the headline
_INTERVAL = 0.2
_STATES = 0.2
# Beside 1 for each `observed` bound. The long run is looser, so a share is worth more there.
_LONG_RUN = {("network", "pac_bayes"): 3, ("network", "holdout"): 2, ("mean", "holdout"): 4, ("external", "holdout"): 4}
_COMPARISONS = 0.5


def judged(spec: AnySpec) -> tuple[PredictorName, EvidenceKind]:
    """Say which predictor the requirements are about, and on which rows: the held-out ones, if there are any."""
    return spec.judged_predictor, "holdout" if spec.held_out_predictors else "pac_bayes"


def leading_predictor(spec: AnySpec) -> PredictorName | None:
    """Name the predictor that the headline must be about, or return None if any may lead.

    One must lead where a verdict or a prediction interval is about it, or where automatic inputs aimed at its accuracy.
    """
    return spec.judged_predictor if spec.requirements or spec.interval or spec.is_automatic else None


class Budget(NamedTuple):
    """This holds the part of δ that each of one target's entries gets. An entry divides its part between its ends."""

    entries: dict[Key, float]
    requirement: float  # for each
    groups: float  # for all of them together
    interval: float  # for the intervals' miss rate
    states: float  # for each chain that the finite_state basis counts

    @classmethod
    def of(cls, spec: AnySpec) -> Self:
        """Divide a spec's δ among all the bounds that it asks for."""
        subjects: list[tuple[Kind, PredictorName, EvidenceKind]] = []
        if spec.counts_training_rows:
            subjects.append(("bounds", "network", "pac_bayes"))
        subjects += [("bounds", name, "holdout") for name in spec.held_out_predictors]
        subjects += [("comparisons", name, "holdout") for name in spec.held_out_predictors if spec.baseline]
        weights: dict[Key, float] = {}
        for kind, name, evidence in subjects:
            weights[kind, name, evidence, "observed"] = factor = 1.0 if kind == "bounds" else _COMPARISONS
            weights[kind, name, evidence, "long_run"] = factor * _LONG_RUN[name, evidence]

        count = sum(1 if one.target else len(spec.targets) for one in spec.requirements)
        delta = spec.delta / max(len(spec.candidates), 1)  # so that whichever candidate is then picked is covered
        states = delta * _STATES * (spec.dependence.basis == "finite_state")
        required = (delta - states) * _REQUIREMENTS * bool(count)
        rest = (delta - states - required) / len(spec.targets)
        groups, interval = rest * _GROUPS * (spec.by is not None), rest * _INTERVAL * (spec.interval is not None)
        # A baseline, or a metric's columns, make a chain with more states.
        chains = 1 + bool(spec.baseline) + sum(bool(one.metric and one.metric.columns) for one in spec.requirements)
        return cls(
            {key: (rest - groups - interval) * weight / sum(weights.values()) for key, weight in weights.items()},
            required / max(count, 1),
            groups,
            interval,
            states / chains / len(spec.targets),
        )
