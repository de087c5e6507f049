"""Define the specs, which say what a user asks for. `preparation.defaults` fills in their defaults from the table."""

from typing import Annotated, Any, Literal, Self, cast

from pydantic import (
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails

from ergocert.core.compute import EffortName
from ergocert.core.documents import WRITTEN_BY_ERGOCERT, Document, optional
from ergocert.core.errors import FieldsError, quote
from ergocert.core.forecasters.forecaster import Forecaster, Task
from ergocert.core.forecasters.methods.column import NoPredictions
from ergocert.core.forecasters.source import BaselineSource, Source
from ergocert.core.limits import LARGEST_NUMBER, LARGEST_WHOLE_NUMBER
from ergocert.core.losses import LossName, loss_of
from ergocert.core.metrics.catalogue import MetricSpec
from ergocert.core.metrics.decision import Threshold
from ergocert.core.network import Activation
from ergocert.core.origins.backtest import BacktestSpec
from ergocert.core.origins.holdout import LastSteps
from ergocert.core.origins.period import Period, is_duration
from ergocert.core.tables.time.spoken import Dates
from ergocert.core.theory.smoothness import Smoothness

PredictorName = Literal["mean", "network", "external"]
Claim = Literal["observed", "long_run", "next_period"]
DependenceOf = Literal["errors", "state"]
CalendarUnit = Literal["hour", "weekday", "month", "day_of_year"]

MOST_OUTPUTS = 32  # targets, or classes
MOST_REQUIREMENTS = 20
MOST_CANDIDATES = 20
MOST_STEPS = 1000  # of a path
_LEAST_LEVEL = 0.001  # of a quantile

_DECLARATIONS = ({"gamma_ps"}, {"mixing_time"}, {"lag", "rho"}, {"independent"})

Lag = Annotated[int, Field(ge=0, le=10_000_000, strict=True)]
Number = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER, strict=True)]
Label = Annotated[str, Field(max_length=200)]


class NetworkSpec(Document):
    """This sets a network's shape and prior. Without `depth` and `width`, a trial search picks from a short list."""

    depth: int | None = Field(default=None, ge=0, le=8, description="Hidden layers. 0 is a sparse linear model.")
    width: int | None = Field(default=None, ge=1, le=1_000_000)
    activation: Activation = "relu"
    weight_bound: float = Field(default=4.0, ge=0.01, le=1000)
    output_bound: float = Field(default=8.0, ge=0.01, le=100)
    sparsity: float = Field(default=2.0, ge=2, le=1e6)
    max_weights: int | None = Field(default=None, ge=1, le=1_000_000_000)


class DependenceSpec(Document):
    """This says how the dependence between rows is known: it is estimated, declared, or counted from a few states."""

    basis: Literal["estimated", "declared", "finite_state"] = "estimated"
    of: DependenceOf | None = optional(
        description="What held-out bounds rest on: the errors alone (the default when estimated), or the whole state."
    )
    order: int | None = optional(ge=1, le=8, description="finite_state: how many past values make the state.")
    gamma_ps: float | None = optional(gt=0, le=1, description="declared: the series' own pseudo-spectral gap.")
    mixing_time: float | None = optional(ge=1, le=1e12, description="declared: steps to mix to within 1/4.")
    lag: int | None = optional(ge=1, le=1_000_000_000, description="declared, with `rho`.")
    rho: float | None = optional(ge=0, lt=1, description="declared: the maximal correlation at `lag`.")
    independent: Literal[True] | None = optional()

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        """Raise a ValueError unless the fields that are given are those that the basis takes."""
        given = {name for name in type(self).model_fields if getattr(self, name) is not None} - {"basis", "of"}
        if self.of == "errors" and self.basis != "estimated":
            raise FieldsError(
                f"`of` can be errors only on the estimated basis: {self.basis} is about the whole state.", fields=["of"]
            )
        if self.basis == "declared" and given not in _DECLARATIONS:
            raise FieldsError(
                "The declared basis takes exactly one of: `gamma_ps`; `mixing_time`; `lag` and `rho`; `independent`.",
                fields=["gamma_ps", "mixing_time", "lag", "rho", "independent"],
            )
        if self.basis != "declared" and (extra := given - ({"order"} if self.basis == "finite_state" else set())):
            owner = "finite_state" if min(extra) == "order" else "declared"
            raise FieldsError(f"`{min(extra)}` belongs to the {owner} basis, not to {self.basis}.", fields=[min(extra)])
        return self


class Requirement(Document):
    """A requirement says what a model must be shown to do. Write it before you see any result."""

    name: Annotated[Label, Field(min_length=1)] | None = None
    claim: Claim | None = Field(
        default=None, description="By default next_period, or long_run where the dependence is not estimated."
    )
    metric: MetricSpec | None = optional(description="By default, the spec's.")
    target: str | None = optional(description="By default, each of them.")
    at_least: Number | None = optional()
    at_most: Number | None = optional()
    better_than_baseline_by: Annotated[float, Field(ge=0, lt=1, strict=True)] | None = optional(
        description="A share of the baseline's error. 0 asks only for better."
    )

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        """Raise a ValueError unless it has either limits that are in order or a margin over the baseline, not both."""
        if (self.at_least is None and self.at_most is None) == (self.better_than_baseline_by is None):
            raise FieldsError(
                "Give `at_most`, `at_least` or both, or else `better_than_baseline_by`.",
                fields=["at_most", "at_least", "better_than_baseline_by"],
            )
        if self.at_least is not None and self.at_most is not None and self.at_least >= self.at_most:
            raise FieldsError("`at_least` must be below `at_most`.", fields=["at_least", "at_most"])
        return self


class IntervalSpec(Document):
    """This asks for a prediction interval around each forecast."""

    level: float = Field(default=0.9, ge=0.5, le=0.999, description="The share of outcomes that it is to hold.")


class Total(Document):
    """This asks for the sum of the forecasts over their first steps, over groups of series, or both."""

    name: Annotated[Label, Field(min_length=1)]
    steps: int | None = optional(ge=1, strict=True, description="It sums the first so many steps.")
    by: list[str] | None = optional(
        max_length=10, description="It sums the series that agree in these columns. With none, it sums them all."
    )

    @model_validator(mode="after")
    def _check_sum(self) -> Self:
        """Raise a ValueError if it has nothing to sum over."""
        if self.steps is None and self.by is None:
            raise FieldsError("Give `steps`, `by` or both. A `by` of [] sums all the series.", fields=["steps", "by"])
        return self


class SeriesSpec(Document):
    """This selects some rows of a data set, and says what is known of their dependence."""

    dataset: str = Field(max_length=1000)
    seasons: list[Annotated[float, Field(ge=2, le=1e9)]] | None = Field(default=None, max_length=8)
    start: str | int | None = Field(default=None, alias="from")
    end: str | int | None = Field(default=None, alias="to")
    dependence: DependenceSpec = DependenceSpec()
    delta: float = Field(default=0.05, ge=1e-12, lt=1)


class DependenceQuestion(SeriesSpec):
    """This asks how far the rows of some columns depend on each other, with no model."""

    columns: list[str] | None = Field(default=None, min_length=1, description="By default, all of them.")

    @model_validator(mode="after")
    def _check_of(self) -> Self:
        """Raise a ValueError if the dependence of errors is asked for, since there is no model to make any."""
        if self.dependence.of == "errors":
            raise FieldsError("With no model there are no errors. Leave `of` out, or certify a model.", fields=["of"])
        return self


class CertificateSpec(SeriesSpec):
    """This holds the fields that any certificate takes, whoever made the model and whatever it predicts."""

    horizon: int = Field(default=1, ge=1, le=1_000_000, strict=True)
    steps: int | None = optional(ge=1, strict=True, description="How many one forecast covers, from `horizon` on.")
    every: int | None = optional(ge=1, le=1_000_000, strict=True, description="The steps between certified origins.")
    known_after: str | None = optional(
        max_length=1000,
        description="For events: when each outcome is known, as an ISO 8601 duration after it or as a column of dates.",
    )
    period: Period | None = optional(
        description="How far the next_period claim looks: a count of steps, or an ISO 8601 duration. By default, and "
        "at most, a quarter of the counted span."
    )
    interval: IntervalSpec | None = optional()
    independent_series: bool | None = optional(
        description="Your word that the series' outcomes are independent, given what was known at the origin."
    )
    not_leaked: bool | None = optional(
        description="Your word that a suspiciously good prediction was made without sight of its outcome."
    )
    ranges: dict[str, tuple[Number, Number]] = {}
    loss: LossName | None = None
    metric: MetricSpec | None = None
    threshold: Threshold | None = optional(
        description="The probability from which the second of two classes is predicted. By default 0.5, or under a "
        "`cost` table the one that it implies."
    )
    baseline: BaselineSource | None = None
    requirements: list[Requirement] = Field(default=[], max_length=MOST_REQUIREMENTS)
    known_ahead: list[str] = []
    by: str | None = Field(default=None, description="A calendar unit, step, series, or a category column.")
    limit: Annotated[float, Field(ge=0)] | None = Field(default=None, description="The level that the monitor watches.")
    labels: dict[Label, Label] = Field(default={}, max_length=50)

    @property
    def is_of_classes(self) -> bool:
        """Say whether the target is predicted as classes. The loss must already be filled in."""
        assert self.loss is not None
        return loss_of(self.loss).is_of_classes

    @property
    def priced_quantile(self) -> float | None:
        """Give the quantile that the metric names, or that a cost with two prices implies. Other metrics give None."""
        name, options = (self.metric.name, self.metric.options) if self.metric else (None, {})
        if name == "cost" and (prices := options.get("over", 0) + options.get("under", 0)):
            # With one side free, no finite forecast is the best.
            return float(min(max(options["under"] / prices, _LEAST_LEVEL), 1 - _LEAST_LEVEL))
        return options.get("quantile") if name in ("pinball", "exceedance_rate") else None

    @property
    def path_steps(self) -> int:
        """Count the steps that one forecast covers, which is `steps`, or by default 1."""
        return self.steps or 1

    @property
    def origin_spacing(self) -> int:
        """Count the steps between certified origins, which is `every`, or by default 1."""
        return self.every or 1

    @property
    def furthest(self) -> int:
        """Count the steps from an origin to its path's last outcome."""
        return self.horizon + self.path_steps - 1

    @property
    def ahead(self) -> str:
        """Say how far ahead the forecasts are, in a phrase such as "1 step" or "1 to 24 steps"."""
        return Dates().spans(self.horizon, self.furthest)

    @model_validator(mode="before")
    @classmethod
    def _duration_is_a_wait(cls, data: Any) -> Any:
        """Take a duration that is given as `horizon` for `known_after`, from which the horizon is worked out."""
        if isinstance(data, dict) and is_duration(str(data.get("horizon"))) and not data.get("known_after"):
            return {name: value for name, value in data.items() if name != "horizon"} | {"known_after": data["horizon"]}
        return data

    @field_validator("steps")
    @classmethod
    def _check_steps(cls, count: int | None) -> int | None:
        """Raise a ValueError if a path has more steps than the limit."""
        if count and count > MOST_STEPS:
            raise ValueError(f"The limit is {MOST_STEPS:,} steps, not {count:,}. Resample the series to a longer step.")
        return count

    @property
    def source(self) -> Source | None:
        """Say where a user's own predictions come from. For a fit it is None."""
        return None

    @property
    def candidates(self) -> list[str]:
        """List the columns that a leaderboard ranks. The list is empty where there is just one model."""
        return []

    @property
    def candidate(self) -> str | None:
        """Name the candidate that is being certified, which is the first, or give None if there is no leaderboard."""
        return next(iter(self.candidates), None)

    @property
    def lags(self) -> dict[str, list[int]]:
        """Give the inputs that a fit names, as lags by column. A user's own model has none."""
        return {}

    @property
    def is_automatic(self) -> bool:
        """Say whether this is a fit whose inputs are chosen for it."""
        return False

    @property
    def held_out_predictors(self) -> list[PredictorName]:
        """List the predictors that are certified on rows which they never saw, with the usually most accurate last."""
        raise NotImplementedError

    @property
    def counts_training_rows(self) -> bool:
        """Say whether a bound also counts the rows that the model was fitted to, and pays for that fit."""
        return False

    @property
    def judged_predictor(self) -> PredictorName:
        """Name the predictor that requirements and intervals are about."""
        return self.held_out_predictors[-1] if self.held_out_predictors else "network"

    @property
    def default_claim(self) -> Claim:
        """Name the claim that leads, and that a requirement has unless it names one. A promise needs held-out rows."""
        return self.claim_for(self.metric)

    def claim_for(self, metric: MetricSpec | None) -> Claim:
        """Name the default claim for a metric. One that is no mean over rows has no long-run bound on any basis."""
        is_promised = self.dependence.basis == "estimated" or (metric and metric.definition.statistic)
        return "next_period" if is_promised and self.held_out_predictors else "long_run"

    def task(self, target: str, field: str) -> Task:
        """Make the task of predicting this target. `field` is the spec's field that a refusal will name."""
        return Task(target, self.is_of_classes, self.horizon, field)

    @property
    def baseline_fit(self) -> str | None:
        """Name the earlier fit that is the baseline, or give None if the baseline is no fit."""
        return self.baseline.fit if self.baseline else None

    @model_validator(mode="after")
    def _check_requirements(self) -> Self:
        """Raise a ValueError if two requirements share a name, or one compares with a baseline that is not given."""
        names = [one.name for one in self.requirements if one.name]
        if twice := [name for name in names if names.count(name) > 1]:
            raise FieldsError(f"Two `requirements` are named {quote(twice[0])}.", fields=["requirements"])
        if not self.baseline and any(one.better_than_baseline_by is not None for one in self.requirements):
            raise FieldsError(
                "`better_than_baseline_by` needs a `baseline`, such as a `lag` of 1.",
                fields=["better_than_baseline_by", "baseline"],
            )
        return self


class ExternalSpec(CertificateSpec):
    """This asks for a certificate of your own model, whose predictions were made elsewhere."""

    target: str
    prediction: str | Source | list[str] | None = Field(
        default=None,
        description="A column of predictions, made without sight of these outcomes. Most metrics need it. A list of "
        f"up to {MOST_CANDIDATES} columns gives a leaderboard.",
    )
    output_bound: float = Field(default=8.0, ge=0.01, le=100, description="For log_loss, logits are clipped to ± this.")

    @property
    def targets(self) -> list[str]:
        """Give the one target in a list, as a fit's spec does."""
        return [self.target]

    @property
    def source(self) -> Source | None:
        """Say where the predictions come from, reading a bare name as a column. It is None if none are given."""
        given = self.prediction[0] if isinstance(self.prediction, list) else self.prediction
        return Source(column=given) if isinstance(given, str) else given

    @property
    def candidates(self) -> list[str]:
        """List the columns that `prediction` names, if it is a list."""
        return self.prediction if isinstance(self.prediction, list) else []

    def of_candidate(self, name: str) -> Self:
        """Copy the spec with this candidate first, which makes it the one that is certified."""
        return self.model_copy(update={"prediction": [name, *(one for one in self.candidates if one != name)]})

    @property
    def held_out_predictors(self) -> list[PredictorName]:
        """List the user's own model, which is the only predictor."""
        return ["external"]

    def forecaster(self) -> Forecaster:
        """Give the model that is certified, once the loss is filled in. Some metrics read no prediction at all."""
        task = self.task(self.target, "prediction")
        return self.source.forecaster(task) if self.source else NoPredictions(task)

    @model_validator(mode="before")
    @classmethod
    def _value_is_its_own_target(cls, data: Any) -> Any:
        """Where no `target` is given, use the column that the `value` metric names."""
        if isinstance(data, dict) and data.get("target") is None and isinstance(metric := data.get("metric"), dict):
            return data | ({"target": metric["column"]} if "column" in metric else {})
        return data

    @field_validator("prediction", mode="wrap")
    @classmethod
    def _explain_list(cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        """Validate `prediction`, and report only the errors of the form that the user meant."""
        if isinstance(value, dict):
            return Source.model_validate(value, context=info.context)
        if isinstance(value, list) and not 1 <= len(value) <= MOST_CANDIDATES:
            raise ValueError(f"A leaderboard takes 1 to {MOST_CANDIDATES} columns, not {len(value):,}.")
        try:
            return validate(value)
        except ValidationError:
            raise ValueError(f'Give a column, a list of columns, or {{"lag": steps}}, not {quote(value)}.') from None

    @model_validator(mode="after")
    def _check_candidates(self) -> Self:
        """Raise a ValueError if a leaderboard comes with intervals, or with a metric that reads no prediction."""
        if self.candidates and self.interval:
            raise FieldsError(
                "`interval` goes around one `prediction`. Pick a candidate first, and certify it alone.",
                fields=["interval", "prediction"],
            )
        if self.candidates and self.metric and not self.metric.definition.reads_prediction:
            raise FieldsError(
                f"The `metric` {self.metric.name} reads no `prediction`, so it cannot rank a list of them.",
                fields=["metric", "prediction"],
            )
        return self

    @model_validator(mode="after")
    def _check_prediction(self) -> Self:
        """Raise a ValueError if `prediction` is left out, but an interval, a baseline or a metric needs it."""
        if self.interval and self.prediction is None:
            raise FieldsError(
                "`interval` goes around a `prediction`: name the column of your model's predictions.",
                fields=["interval", "prediction"],
            )
        metrics = [self.metric, *(one.metric for one in self.requirements if one.metric)]
        is_needed = self.baseline or any(one is None or one.definition.reads_prediction for one in metrics)
        if is_needed and self.prediction is None:
            raise FieldsError(
                "`prediction` is required: name the column of your model's predictions.", fields=["prediction"]
            )
        return self


class Spec(CertificateSpec):
    """This asks for a network to be fitted to a data set, and certified."""

    target: str | Annotated[list[str], Field(min_length=1, max_length=MOST_OUTPUTS)]
    inputs: dict[str, Annotated[list[Lag], Field(min_length=1)]] | Literal["auto"] | None = None
    holidays: Label | None = optional(description="A country whose public holidays are inputs, such as US or AU-VIC.")
    calendar: list[CalendarUnit] = []
    quantiles: list[Annotated[float, Field(ge=_LEAST_LEVEL, le=1 - _LEAST_LEVEL, strict=True)]] | None = optional(
        max_length=99, description="The levels to forecast, such as 0.9. With `totals`, by default 0.1, 0.5 and 0.9."
    )
    totals: list[Total] | None = optional(max_length=20)
    estimator: Literal["gibbs", "erm"] = "gibbs"
    temperature: Literal["tightest", "most_accurate", "theory"] | Annotated[float, Field(gt=0, le=1e9, strict=True)] = (
        "tightest"
    )
    network: NetworkSpec | None = None
    smoothness: Smoothness | None = Field(default=None, description="A class that sets the shape, and gives a rate.")
    noise_deviation: Annotated[Number, Field(gt=0)] | None = Field(
        default=None, description="For the oracle bound: the noise is Gaussian, with this deviation."
    )
    backtest: BacktestSpec | None = optional(description="How the fit is tested, unless `holdout` is given.")
    holdout: Annotated[float, Field(ge=0, le=0.9)] | LastSteps | None = optional(
        description="In place of a back-test: the last rows, which the served model is tested on and never trained on."
    )
    seed: int = Field(default=0, ge=0, description="Below 2⁵³.")
    effort: EffortName = "standard"

    @property
    def targets(self) -> list[str]:
        """List the targets' names, whether one was given or several."""
        return [self.target] if isinstance(self.target, str) else self.target

    @property
    def lags(self) -> dict[str, list[int]]:
        """Give the lags that `inputs` names for each column. With `auto` or no `inputs`, there are none."""
        return self.inputs if isinstance(self.inputs, dict) else {}

    @property
    def is_automatic(self) -> bool:
        """Say whether `inputs` is `auto`, so that they are chosen for the fit."""
        return self.inputs == "auto"

    @property
    def held_out_predictors(self) -> list[PredictorName]:
        """List those certified on held-out rows, if any are: one network, and for gibbs also the draws' mean."""
        return [] if self.holdout == 0 else ["network"] if self.estimator == "erm" else ["network", "mean"]

    @property
    def counts_training_rows(self) -> bool:
        """Say whether a bound also counts the training rows, which only the Gibbs estimator can pay for."""
        return self.estimator == "gibbs"

    @property
    def has_means(self) -> bool:
        """Say whether it forecasts paths of one target of numbers, which get means. The loss must be filled in."""
        is_of_paths = self.steps or self.interval or self.quantiles or self.totals
        return bool(is_of_paths) and len(self.targets) == 1 and not self.is_of_classes

    @model_validator(mode="after")
    def _check_totals(self) -> Self:
        """Raise a ValueError if two totals share a name, or one has more steps than the path."""
        names = [total.name for total in self.totals or []]
        for total in self.totals or []:
            if names.count(total.name) > 1:
                raise FieldsError(f"Two `totals` are named {quote(total.name)}.", fields=["totals"])
            if total.steps and total.steps > self.path_steps:
                raise FieldsError(
                    f"The total {quote(total.name)} sums {total.steps:,} steps, and a forecast covers "
                    f"{self.path_steps:,}. Raise `steps`.",
                    fields=["totals", "steps"],
                )
        return self

    @field_validator("seed")
    @classmethod
    def _check_seed(cls, seed: int, info: ValidationInfo) -> int:
        """Refuse a seed that is too large to sign, unless Ergocert stored it: earlier releases took larger ones."""
        if seed > LARGEST_WHOLE_NUMBER and info.context != WRITTEN_BY_ERGOCERT:
            raise ValueError(
                f"The limit is 2⁵³ − 1, or {LARGEST_WHOLE_NUMBER}, since a signature holds no more digits."
            )
        return seed

    @field_validator("inputs", "holdout", mode="wrap")
    @classmethod
    def _explain_forms(cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        """Validate a field that has several forms, and report only the errors of the form that the user meant."""
        try:
            return validate(value)
        except ValidationError as error:
            if info.field_name == "inputs" and not isinstance(value, dict):
                raise ValueError(f'Give "auto", or lags such as {{"load": [1, 24]}}, not {quote(value)}.') from None
            errors = error.errors()
            meant = (
                errors[:-1] if info.field_name == "inputs" else errors[1:] if isinstance(value, dict) else errors[:1]
            )
            details = [cast(InitErrorDetails, {**one, "loc": one["loc"][1:]}) for one in meant]
            raise ValidationError.from_exception_data(error.title, details) from None

    @model_validator(mode="after")
    def _check_test(self) -> Self:
        """Raise a ValueError if both ways of testing a fit are asked for."""
        if self.backtest and self.holdout is not None:
            raise FieldsError("Give `backtest` or `holdout`, not both.", fields=["backtest", "holdout"])
        return self

    @model_validator(mode="after")
    def _check_minimiser(self) -> Self:
        """Raise a ValueError if the erm estimator comes with a temperature, no held-out rows, or no ReLU."""
        if self.estimator == "erm" and self.temperature != "tightest":
            raise FieldsError(
                "The erm estimator has no `temperature`. Leave it out, or use gibbs.", fields=["temperature"]
            )
        if self.estimator == "erm" and self.holdout == 0:
            raise FieldsError(
                "The erm estimator is certified on held-out rows alone, so `holdout` must be above 0.",
                fields=["holdout"],
            )
        if self.estimator == "erm" and self.network and self.network.activation != "relu":
            raise FieldsError(
                "The erm estimator is for ReLU networks. Leave `activation` out, or use gibbs.", fields=["activation"]
            )
        return self

    @model_validator(mode="after")
    def _check_noise(self, info: ValidationInfo) -> Self:
        """Refuse `noise_deviation` with any loss but the square one, unless Ergocert stored this spec."""
        if self.noise_deviation and self.loss not in (None, "square") and info.context != WRITTEN_BY_ERGOCERT:
            raise FieldsError(
                f"`noise_deviation` is for the square loss, and `loss` is {self.loss}. Leave one out.",
                fields=["noise_deviation", "loss"],
            )
        return self

    @field_validator("temperature", mode="wrap")
    @classmethod
    def _explain_temperature(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        """Validate `temperature`, and replace the errors of its several forms with one sentence that lists them."""
        try:
            return validate(value)
        except ValueError:
            raise ValueError(
                f"Use 'tightest', 'most_accurate', 'theory', or a number in (0, 1e9], not {quote(value)}."
            ) from None


AnySpec = ExternalSpec | Spec
