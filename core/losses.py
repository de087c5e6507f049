"""This module defines each training loss as one record. A back end has its own arithmetic for each `code`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ergocert.core.arrays import Floats

LossName = Literal["square", "logistic", "absolute", "pinball"]
Outputs = NDArray[np.floating[Any]]  # [rows, outputs]

SQUARE, LOGISTIC, SOFTMAX, ABSOLUTE = range(4)

_LEAST_RISK = 1e-9


class OracleConstants(NamedTuple):
    """These are the constants of a loss that the oracle bound needs."""

    lipschitz: float  # K_ℓ
    bernstein: float | None  # K: the variance of the excess loss is at most this times its mean, if any such K exists
    span: float  # C
    largest_excess: float


@dataclass(frozen=True)
class Loss:
    """A loss holds what the search, the sampler and the oracle bound need to know about one training loss."""

    code: int
    is_of_classes: bool  # then the outputs are logits
    mean: Callable[[Floats, Floats], float]  # R̂, from outputs and scaled targets
    bend: Callable[[float], float]  # from R̂: a factor of its Hessian that is the same for every row
    noise: Callable[[float], float]  # from R̂: were the loss a likelihood, the temperature would be the rows over this
    oracle_constants: Callable[[float, float], OracleConstants] | None  # from the bounds on outputs and on targets
    tilt: float = 0.0  # the absolute loss adds this times the signed error, which makes it a pinball loss

    def terms(self, outputs: int) -> int:
        """Count the terms that a row's loss is the mean of: one for each target, but one in all for classes."""
        return 1 if self.is_of_classes else outputs


def _log_softmax(outputs: Outputs) -> Outputs:
    """Turn each row's logits into log probabilities. It is written here because a bare GPU host has no SciPy."""
    shifted = outputs - outputs.max(axis=1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True)))


def _square_constants(clip: float, largest_target: float) -> OracleConstants:
    """Return the square loss's oracle constants, for outputs within ±`clip` and targets within ±`largest_target`."""
    reach = clip + largest_target
    return OracleConstants(2 * reach, 4 * reach**2, 2 * reach**2, 4 * clip**2)


def _pinball(quantile: float) -> Loss:
    """Make the loss whose minimiser is this quantile: twice the pinball loss, which at 0.5 is the absolute error."""
    tilt = 1 - 2 * quantile
    slope = 1 + abs(tilt)
    return Loss(
        ABSOLUTE,
        is_of_classes=False,
        mean=lambda outputs, targets: float(np.mean(np.abs(errors := outputs - targets) + tilt * errors)),
        # Its curvature is twice the errors' density at 0, which for asymmetric Laplace errors is this.
        bend=lambda risk: (1 - tilt**2) / max(risk, _LEAST_RISK**0.5),
        noise=lambda risk: max(risk, _LEAST_RISK**0.5),
        oracle_constants=lambda clip, _: OracleConstants(slope, None, 2 * clip * slope, 2 * clip * slope),
        tilt=tilt,
    )


_ABSOLUTE = _pinball(0.5)
_SQUARE = Loss(
    SQUARE,
    is_of_classes=False,
    mean=lambda outputs, targets: float(np.mean((outputs - targets) ** 2)),
    bend=lambda risk: 2.0,
    noise=lambda risk: 2 * max(risk, _LEAST_RISK),
    oracle_constants=_square_constants,
)
_LOGISTIC = Loss(
    LOGISTIC,
    is_of_classes=True,
    mean=lambda outputs, targets: float(np.logaddexp(0, -outputs * targets).mean()),
    bend=lambda risk: 1.0,
    noise=lambda risk: 1.0,
    oracle_constants=lambda clip, _: OracleConstants(1.0, clip**2 / (math.expm1(-clip) + clip), 2 * clip, clip),
)
_SOFTMAX = Loss(
    SOFTMAX,
    is_of_classes=True,
    mean=lambda outputs, targets: float(-(_log_softmax(outputs) * targets).sum(axis=1).mean()),
    bend=lambda risk: 1.0,
    noise=lambda risk: 1.0,
    oracle_constants=None,
)

# For one output, and for several.
_BY_NAME: dict[LossName, tuple[Loss, Loss]] = {
    "square": (_SQUARE, _SQUARE),
    "absolute": (_ABSOLUTE, _ABSOLUTE),
    "logistic": (_LOGISTIC, _SOFTMAX),
}


def loss_of(name: LossName, outputs: int = 1, quantile: float | None = None) -> Loss:
    """Return the loss of this name. With several outputs, "logistic" means the softmax's cross-entropy.

    `quantile` is what "pinball" seeks, and by default the median.
    """
    return _pinball(quantile or 0.5) if name == "pinball" else _BY_NAME[name][outputs > 1]
