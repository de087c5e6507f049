"""These are the smoothness classes that a user may assume of the best predictor, and the rates that follow.

The theorems fix no constants, so each is taken as 1. AK is Alquier and Kengne; ZSZ is Zhang, Shi and Zhou.
"""

import math
from typing import Annotated, ClassVar, Literal, NamedTuple

from pydantic import Field

from ergocert.core.documents import Document
from ergocert.core.errors import InputError
from ergocert.core.wording import counted

Beta = Annotated[float, Field(gt=0, le=1000)]
Count = Annotated[int, Field(ge=1, le=10_000)]
Exponent = Annotated[float, Field(gt=0, le=1e6)] | Literal["infinite"]


class Orders(NamedTuple):
    """This holds the network sizes and the rate of convergence that a theorem gives for n rows.

    The rate is about n^(−exponent), and no method beats n^(−floor).
    """

    depth: float
    width: float
    size: float
    exponent: float
    rate: float
    formula: str
    floor: float | None
    log_weight_bound: float | None = None
    output_bound: float | None = None


def _ak_orders(rows: int, depth: float, exponent: float, has_floor: bool) -> Orders:
    """Work out the sizes and the rate of Alquier and Kengne's theorems, from the rate's exponent."""
    log_rows, width = math.log(rows), rows ** (1 - exponent)
    rate, formula = rows**-exponent * log_rows**3, f"n^(−{exponent:.3g})·log³n"
    return Orders(depth * log_rows, width, width * log_rows, exponent, rate, formula, exponent if has_floor else None)


class Holder(Document):
    """This assumes that the best predictor is Hölder smooth, of order β, in all the inputs."""

    kind: Literal["holder"] = Field(alias="class")
    beta: Beta

    theorem: ClassVar = "Theorem 4.3 of Alquier and Kengne"
    estimator: ClassVar = "gibbs"

    def orders(self, rows: int, inputs: int) -> Orders:
        """Give the network sizes and the rate that the theorem prescribes for so many rows and inputs."""
        orders = _ak_orders(rows, 1, 2 * self.beta / (2 * self.beta + inputs), has_floor=True)
        return orders._replace(log_weight_bound=4 * (self.beta + inputs) / (2 * self.beta + inputs) * math.log(rows))


class Map(Document):
    """This describes one smooth map of a composition: how smooth it is, and how many variables it reads and gives."""

    beta: Beta
    variables: Count = Field(description="t: how many of the map's inputs each of its outputs reads.")
    outputs: Count | None = Field(default=None, description="By default, the next map's `variables`.")


class Composition(Document):
    """This assumes that the best predictor applies smooth maps in turn, each of whose outputs reads few variables."""

    kind: Literal["composition"] = Field(alias="class")
    maps: list[Map] = Field(min_length=1, max_length=20)

    theorem: ClassVar = "Theorem 4.4 of Alquier and Kengne"
    estimator: ClassVar = "gibbs"

    def dimensions(self, inputs: int) -> list[int]:
        """Count the inputs of each map. Raise `InputError` if the maps do not fit together."""
        found = [
            inputs,
            *(one_map.outputs or later.variables for one_map, later in zip(self.maps, self.maps[1:], strict=False)),
        ]
        for place, (one_map, dimension) in enumerate(zip(self.maps, found, strict=True)):
            if one_map.variables > dimension:
                raise InputError(
                    f"smoothness.maps.{place}.variables is {one_map.variables}, but that map has "
                    f"{counted(dimension, 'input')}."
                )
        if self.maps[-1].outputs not in (None, 1):
            raise InputError(
                f"smoothness.maps.{len(self.maps) - 1}.outputs must be 1: the last map gives the prediction."
            )
        return found

    def orders(self, rows: int, inputs: int) -> Orders:
        """Give the network sizes and the rate for so many rows and inputs. The slowest map sets the rate."""
        dimensions, exponents = self.dimensions(inputs), []
        for place, one_map in enumerate(self.maps):
            beta = one_map.beta * math.prod(min(later.beta, 1) for later in self.maps[place + 1 :])
            exponents.append(2 * beta / (2 * beta + one_map.variables))
        depth = sum(math.log(4 * max(one_map.variables, one_map.beta), 4) for one_map in self.maps)
        has_floor = all(one_map.variables <= min(dimensions[: place + 1]) for place, one_map in enumerate(self.maps))
        return _ak_orders(rows, depth, min(exponents), has_floor)


class CompositionWithMaxima(Document):
    """This assumes that the class probability composes maps, each β-smooth in a few variables or a maximum."""

    kind: Literal["composition_with_maxima"] = Field(alias="class")
    beta: Beta
    variables: Count = Field(description="d*: how many variables each smooth map reads.")
    maps: int = Field(default=1, ge=1, le=20, description="q + 1.")

    theorem: ClassVar = "Theorems 2.2 and 2.3 of Zhang, Shi and Zhou"
    estimator: ClassVar = "erm"

    def orders(self, rows: int, inputs: int) -> Orders:
        """Give the network sizes and the rate that the theorems prescribe for so many rows and inputs."""
        if self.variables > inputs:
            raise InputError(
                f"smoothness.variables is {self.variables}, but the network has only {counted(inputs, 'input')}."
            )
        beta, log_rows = self.beta * min(1, self.beta) ** (self.maps - 1), math.log(rows)
        exponent, base = beta / (self.variables + beta), log_rows**5 / rows
        width, formula = base ** (exponent - 1), f"(log⁵n/n)^{exponent:.3g}"
        orders = Orders(log_rows, width, width * log_rows, exponent, base**exponent, formula, exponent)
        return orders._replace(output_bound=exponent * log_rows)


class SmoothBoundary(Document):
    """This assumes that a β-smooth boundary parts the classes. Its rate is that of the excess error rate."""

    kind: Literal["smooth_boundary"] = Field(alias="class")
    beta: Beta
    noise_exponent: Annotated[float, Field(ge=0, le=1e6)] | Literal["infinite"]
    margin_exponent: Exponent

    theorem: ClassVar = "Theorem 2.5 of Zhang, Shi and Zhou"
    estimator: ClassVar = "erm"

    def orders(self, rows: int, inputs: int) -> Orders:
        """Give the network sizes and the rate that the theorem prescribes for so many rows and inputs."""
        if inputs < 2:
            raise InputError("smoothness.class is smooth_boundary, which needs at least 2 inputs.")
        # In 1/(s₁ + 1) and 1/s₂, the infinite limits are zeros.
        noise = 0.0 if self.noise_exponent == "infinite" else 1 / (self.noise_exponent + 1)
        margin = 0.0 if self.margin_exponent == "infinite" else 1 / max(self.margin_exponent, 1e-100)
        roughness, log_rows = (inputs - 1) / max(self.beta, 1e-100), math.log(rows)
        total, base = noise + 1 + roughness * margin, rows / log_rows**3
        width, exponent = base ** (roughness * margin / total), (1 - noise) / total
        formula = f"(log³n/n)^{exponent:.3g}"
        orders = Orders(log_rows, width, width * log_rows, exponent, base**-exponent, formula, floor=None)
        return orders._replace(log_weight_bound=margin / total * math.log(base), output_bound=base ** (-noise / total))


Smoothness = Annotated[Holder | Composition | CompositionWithMaxima | SmoothBoundary, Field(discriminator="kind")]
