"""How δ is divided. It follows from the spec alone, whether or not a bound will stand."""

from typing import Literal, NamedTuple, Self

from ergocert.core.certificate.entry import Evidence, PredictorName
from ergocert.core.spec import AnySpec, Claim, Spec

Kind = Literal["bounds", "comparisons"]
Key = tuple[Kind, PredictorName, Evidence, Claim]

_REQUIREMENTS = 0.8
_GROUPS = 0.1  # however many they are, so that asking for them hardly loosens the headline
_INTERVAL = 0.2
_STATES = 0.2
# Beside 1 for each `observed` bound. The long run is looser, so a share is worth more there.
_LONG_RUN = {("network", "pac_bayes"): 3, ("network", "holdout"): 2, ("mean", "holdout"): 4, ("external", "holdout"): 4}
_COMPARISONS = 0.5


def held_out_predictors(spec: AnySpec) -> list[PredictorName]:
    if not isinstance(spec, Spec):
        return ["external"]
    return [] if spec.holdout == 0 else ["network"] if spec.estimator == "erm" else ["network", "mean"]


def judged(spec: AnySpec) -> tuple[PredictorName, Evidence]:
    """What requirements are about: the predictor that is usually the best, on held-out rows if there are any."""
    return (predictors[-1], "holdout") if (predictors := held_out_predictors(spec)) else ("network", "pac_bayes")


def leading_predictor(spec: AnySpec) -> PredictorName | None:
    """The one that the headline keeps to, where a verdict or an interval is about it, or accuracy was the aim."""
    is_fixed = spec.requirements or spec.interval or (isinstance(spec, Spec) and spec.inputs == "auto")
    return judged(spec)[0] if is_fixed else None


class Budget(NamedTuple):
    """For one target. An entry divides its part among its ends."""

    entries: dict[Key, float]
    requirement: float  # for each
    groups: float  # for all of them together
    interval: float  # for the intervals' miss rate
    states: float  # for each chain that the finite_state basis counts

    @classmethod
    def of(cls, spec: AnySpec) -> Self:
        subjects: list[tuple[Kind, PredictorName, Evidence]] = []
        if isinstance(spec, Spec) and spec.estimator == "gibbs":
            subjects.append(("bounds", "network", "pac_bayes"))
        subjects += [("bounds", name, "holdout") for name in held_out_predictors(spec)]
        subjects += [("comparisons", name, "holdout") for name in held_out_predictors(spec) if spec.baseline]
        weights: dict[Key, float] = {}
        for kind, name, evidence in subjects:
            weights[kind, name, evidence, "observed"] = factor = 1.0 if kind == "bounds" else _COMPARISONS
            weights[kind, name, evidence, "long_run"] = factor * _LONG_RUN[name, evidence]

        count = sum(1 if one.target else len(spec.targets) for one in spec.requirements)
        states = spec.delta * _STATES * (spec.dependence.basis == "finite_state")
        required = (spec.delta - states) * _REQUIREMENTS * bool(count)
        rest = (spec.delta - states - required) / len(spec.targets)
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
