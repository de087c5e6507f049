"""This writes a certificate's sections on a smoothness class and on the minimiser. Neither bounds a risk."""

import math
import sys
from typing import cast

import numpy as np

from ergocert.core.certificate.records.theory import Minimiser, NetworkShape, Rates, countable
from ergocert.core.network import Network
from ergocert.core.preparation.fit import FitRows
from ergocert.core.theory.minimiser import EPSILON, minimiser_remainder
from ergocert.core.theory.oracle import rows_to_reach, zero_one_excess
from ergocert.core.theory.smoothness import SmoothBoundary
from ergocert.core.wording import upper

_LEVEL = 0.1


def _shape(*sizes: float | None) -> NetworkShape:
    """Make a `NetworkShape` from its five values, in the order of its fields."""
    return cast(NetworkShape, dict(zip(NetworkShape.__annotations__, sizes, strict=True)))


def smoothness_section(rows: FitRows, network: Network) -> Rates | None:
    """Write the section on the papers' rates for the spec's smoothness class, or return None if it names none."""
    spec, count = rows.spec, rows.training_count
    if (assumed := spec.smoothness) is None:
        return None
    orders, of_errors = assumed.orders(count, network.inputs), isinstance(assumed, SmoothBoundary)
    log_bound, is_classes = orders.log_weight_bound, spec.is_of_classes
    weight_bound = math.exp(log_bound) if log_bound is not None and log_bound < math.log(sys.float_info.max) else None
    measure = "error rate" if of_errors else f"{spec.loss} loss"
    follows = spec.estimator == assumed.estimator and (spec.estimator == "erm" or spec.temperature == "theory")
    sentences = [
        "These are orders of growth, not guarantees: their constants are unknown, and the data were not checked "
        f"against this class. By {assumed.theorem}, the excess {measure} falls like {orders.formula}",
    ]
    owner = "the erm estimator on independent rows" if assumed.estimator == "erm" else "the `theory` temperature"
    sentences[0] += f" for {owner}{'' if follows else ', which this fit did not use'}, with `theory_shape`."
    # The papers prove their floors for the logistic loss alone.
    if (floor := orders.floor if is_classes else None) is not None:
        sentences.append(f"No method can do better than n^(−{floor:.3g}) over the whole class.")
    elif orders.floor is not None:
        floor = orders.floor
        sentences.append(
            f"The floor n^(−{floor:.3g}) is the class's own under the logistic loss; it is not proved here for "
            "this loss."
        )
    else:
        sentences.append("The papers give no minimax floor for this class.")
    return Rates(
        assumed=assumed,
        excess="error_rate" if of_errors else str(spec.loss),
        theory_shape=_shape(*orders[:3], weight_bound, orders.output_bound),
        used_shape=_shape(*(getattr(network, name) for name in NetworkShape.__annotations__)),
        rate=orders.formula,
        rate_exponent=orders.exponent,
        rate_at_these_rows=orders.rate,
        error_rate_exponent=(orders.exponent if of_errors else orders.exponent / 2) if is_classes else None,
        floor_exponent=floor,
        floor_at_these_rows=None if floor is None else count**-floor,
        statement=" ".join(sentences),
    )


def minimiser_section(rows: FitRows, network: Network) -> Minimiser:
    """Write the section on the `erm` estimator's excess loss, or on why the theorem does not cover this fit."""
    if not rows.spec.is_of_classes or network.outputs > 1 or network.output_bound <= math.log(2):
        reason = "Their theorem is for two classes, the logistic loss, and an output bound above log 2."
        return Minimiser(applies=False, statement=f"There is no remainder of Zhang, Shi and Zhou. {reason}")
    reach = float(np.abs(rows.inputs[rows.training]).max())
    remainder = minimiser_remainder(network, rows.training_count, reach)
    applies = bool(rows.spec.dependence.independent) and rows.points.longest_lag == 0
    statement = (
        "" if applies else "These rows were not declared independent, or hold lags, so this is no fact about them. "
    )
    statement += (
        f"For independent rows, the exact minimiser's expected excess logistic loss is at most {1 + EPSILON:g} "
        "times the "
        f"least among these networks, plus {upper(remainder)}. This is not a bound on risk."
    )
    trivial = float(np.logaddexp(0, network.output_bound))
    if remainder >= trivial:
        statement += f" It says nothing here, since no excess can pass {upper(trivial)}."
    return Minimiser(
        applies=applies,
        remainder=remainder,
        zero_one_remainder=zero_one_excess(remainder),
        vacuous=remainder >= trivial,
        level=_LEVEL,
        rows_needed=countable(rows_to_reach(lambda count: minimiser_remainder(network, count, reach), _LEVEL, 1)),
        statement=statement,
        assumptions=[
            "The rows are independent and alike in law.",
            f"Scaled inputs never pass ±{upper(reach)}, which is only the largest in the training rows.",
            "The network minimises the training loss exactly, which a search only approaches.",
        ],
    )
