"""This calculates the oracle bound with no data, and how many rows it, or a certificate, would need."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ergocert.core.bound.tilts import likely_tilt, tilt_costs
from ergocert.core.bound.two_state import TILTS, bound_from_growths
from ergocert.core.certificate.bounds.delta_budget import Budget
from ergocert.core.certificate.bounds.needed_sides import Question
from ergocert.core.certificate.records.entry import EvidenceKind
from ergocert.core.documents import Document
from ergocert.core.errors import FieldsError, InputError
from ergocert.core.losses import loss_of
from ergocert.core.metrics.metric import Metric
from ergocert.core.network import Activation, Network
from ergocert.core.spec import Claim, Spec
from ergocert.core.theory.oracle import OracleBound, gap_from_data, rows_to_reach, zero_one_excess
from ergocert.core.wording import about, upper

Positive = Annotated[float, Field(ge=1e-30, le=1e30)]


class OracleQuestion(Document):
    """This describes a network and a data set, for which the oracle bound is to be calculated with no data."""

    loss: Literal["square", "logistic", "absolute", "pinball"]
    rows: int = Field(ge=1, le=10**18)
    gamma_ps: float = Field(ge=1e-12, le=1, description="A lower bound on the gap of the rows, lags included.")
    gamma_ps_from_data: bool = Field(default=False, description="Round the gap down to 2^−j, and pay for j.")
    delta: float = Field(default=0.05, ge=1e-12, lt=1)
    inputs: int = Field(ge=1, le=10**6)
    depth: int = Field(default=1, ge=0, le=1000)
    width: int = Field(default=8, ge=1, le=10**6)
    activation: Activation = "relu"
    weight_bound: float = Field(default=4.0, ge=1e-30, le=1e300)
    output_bound: float = Field(default=8.0, ge=1e-3, le=1e30)
    sparsity: float = Field(default=2.0, ge=2, le=1e30)
    max_weights: int | None = Field(default=None, ge=1, le=10**18)
    size: int = Field(ge=1, description="The weights of the network to compete with.")
    input_bound: Positive = 1.0
    target_bound: Positive | None = Field(default=None, description="For the square loss: |Y| never passes this.")
    noise_deviation: Positive | None = Field(default=None, description="For the square loss with Gaussian noise.")
    level: Positive = Field(default=0.1, description="A remainder to plan for.")
    slack: float | None = Field(default=None, gt=0, lt=1, description="A certificate's slack to plan for, in [0, 1].")
    empirical: float = Field(default=0.25, ge=0, lt=1, description="With `slack`: the error rate that you expect.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Refuse options that do not go with the loss, and `empirical` without `slack`."""
        if (self.target_bound is not None) + (self.noise_deviation is not None) != (self.loss == "square"):
            raise FieldsError(
                "The square loss takes one of `target_bound` and `noise_deviation`, and any other loss neither.",
                fields=["target_bound", "noise_deviation"],
            )
        if self.slack is None and self.empirical != type(self).model_fields["empirical"].default:
            raise FieldsError(
                "`empirical` is the error rate that a plan for `slack` expects. Give `slack` too.",
                fields=["empirical", "slack"],
            )
        return self


class CertificatePlan(Document):
    """This estimates the counted rows that bring each bound within `slack` of the error rate, or null if none do."""

    holdout_observed: int | None
    holdout_long_run: int | None
    pac_bayes_observed: int | None
    pac_bayes_long_run: int | None


class OracleAnswer(Document):
    """This gives the oracle bound's terms, and the rows that would make it useful. A number that overflows is null."""

    parameters: int
    gamma_ps: float
    temperature: float
    lipschitz: float | None
    kl: float | None
    remainder: float | None
    zero_one_remainder: float | None = Field(description="For the logistic loss: its part in the excess error rate.")
    target_bound: float | None
    trivial_bound: float
    vacuous: bool
    level: float
    rows_needed: int | None = Field(description="For the remainder to fall to `level`.")
    certificate_rows_needed: CertificatePlan | None
    statement: str


def _plan(question: OracleQuestion, network: Network, slack: float) -> CertificatePlan:
    """Estimate the rows that each of a certificate's bounds needs to come within `slack` of the error rate.

    δ is divided as in a default fit. A fitted weight is taken to be known to within 1/√n. `long_run` takes the worst
    lag, as for a declared gap.
    """
    size, gap = question.size, question.gamma_ps
    declared = [
        (lag, math.sqrt(max(0.0, 1 - lag * gap))) for lag in np.unique(np.geomspace(1, 1 / gap, 20).astype(int))
    ]

    budget = Budget.of(Spec.parse({"dataset": "", "target": "y"}).model_copy(update={"delta": question.delta}))
    upper_share = Question.of(Metric("error_rate")).shares["metric", "upper"]

    def rows(evidence: EvidenceKind, claim: Claim) -> int | None:
        is_trained, spacings = evidence == "pac_bayes", declared if claim == "long_run" else [(1, 0.0)]
        delta = upper_share * budget.entries["bounds", "network" if is_trained else "mean", evidence, claim]

        def bound(count: float) -> float:
            each = math.log(
                math.e * network.sparsity * network.parameters / size * max(1, 2 * network.weight_bound * count**0.5)
            )
            nats, growths = is_trained * size * each - math.log(delta), -TILTS * question.empirical
            return max(
                bound_from_growths(growths, nats + tilt_costs(likely_tilt(count / lag, True)), count / lag, rho).value
                for lag, rho in spacings
            )

        return rows_to_reach(bound, min(question.empirical + slack, 1 - 1e-9), 1)

    return CertificatePlan(
        holdout_observed=rows("holdout", "observed"),
        holdout_long_run=rows("holdout", "long_run"),
        pac_bayes_observed=rows("pac_bayes", "observed"),
        pac_bayes_long_run=rows("pac_bayes", "long_run"),
    )


def _finite(value: float) -> float | None:
    """Return a number, or None if it has overflowed or is NaN, since JSON can hold neither."""
    return value if math.isfinite(value) else None


def calculate(question: OracleQuestion) -> OracleAnswer:
    """Calculate the oracle bound for a described network and data set, and the rows needed to reach its `level`.

    Raises:
        InputError: `size` is more than the network holds, or `rows` × `gamma_ps` is under 1.
    """
    shape = question.model_dump(include=set(Network.__dataclass_fields__))
    network, size, gap, delta = Network(**shape), question.size, question.gamma_ps, question.delta
    if question.gamma_ps_from_data:
        gap, delta = gap_from_data(gap, delta)
    if size > network.largest_size:
        raise InputError(
            f"`size` is {size:,}, but this network has room for {network.largest_size:,} weights.", fields=["size"]
        )
    if question.rows * gap < 1:
        raise InputError(
            f"The theorem needs `rows` × `gamma_ps` of at least 1, and it is {question.rows * gap:.3g}.",
            fields=["rows", "gamma_ps"],
        )
    loss = loss_of(question.loss)
    facts = loss, question.rows, gap, delta, question.input_bound, question.target_bound or 0.0
    bound = OracleBound(network, *facts, noise_deviation=question.noise_deviation)
    remainder = bound.remainder(size)
    statement = (
        f"With probability {about(1 - question.delta, 12)}, an exact Gibbs draw at the temperature "
        f"{about(bound.temperature)} "
        f"has an excess {question.loss} loss of at most {'3 times ' * (not bound.is_slow)}that of the best network of "
        f"{size:,} weights, plus "
        f"{upper(remainder) if math.isfinite(remainder) else 'a remainder too large to compute'}. This is no "
        "bound on risk."
    )
    if vacuous := remainder >= bound.trivial:
        statement += f" It is vacuous, since no excess can pass {bound.trivial:g}."
    return OracleAnswer(
        parameters=network.parameters,
        gamma_ps=gap,
        temperature=bound.temperature,
        lipschitz=_finite(bound.lipschitz(size)),
        kl=_finite(bound.kl(size)),
        remainder=_finite(remainder),
        zero_one_remainder=zero_one_excess(remainder) if loss.is_of_classes else None,
        target_bound=bound.largest_target if question.loss == "square" else None,
        trivial_bound=bound.trivial,
        vacuous=vacuous,
        level=question.level,
        rows_needed=bound.rows_needed(size, question.level),
        certificate_rows_needed=_plan(question, network, question.slack) if question.slack else None,
        statement=statement,
    )
