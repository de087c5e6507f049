import math
import subprocess
import sys

import numpy as np
import pytest

from ergocert.core.errors import InputError
from ergocert.core.metrics.catalogue import DEFINITIONS, MetricSpec
from ergocert.core.metrics.definition import Parameters
from ergocert.core.metrics.metric import Metric
from tests.support.shared import ROOT

BY_HAND = [
    ("error_rate", {}, [0, 0, 2, -2], [0, 1, 1, 1], [0, 1, 0, 1]),
    ("brier", {}, [0, math.log(3)], [1, 0], [0.25, 0.5625]),
    ("log_loss", {}, [0, math.inf], [1, 0], [math.log(2), math.log(1 + math.e**2)]),
    ("absolute_error", {"cap": 4}, [1, 9], [2, 0], [1, 4]),
    ("squared_error", {"cap": 4}, [0, 9], [3, 0], [9, 16]),
    ("miss_rate", {"tolerance": 1}, [1, 1.5], [0, 0], [0, 1]),
    ("percentage_error", {"cap": 30}, [11, -9, 0, 1, 9], [10, -12, 0, 0, 1], [10, 25, 0, 30, 30]),
    ("symmetric_percentage_error", {}, [3, 0, -1], [1, 0, 1], [100, 0, 200]),
    ("scaled_error", {"cap": 3, "divisor": 2}, [1, 9], [2, 0], [0.5, 3]),
    ("pinball", {"cap": 5, "quantile": 0.9}, [0, 2, 0], [2, 0, 9], [1.8, 0.2, 5]),
    ("exceedance_rate", {"quantile": 0.99}, [1, 1, 1], [0, 1, 2], [0, 0, 1]),
    ("exceedance_rate", {"quantile": 0.01}, [1, 1, 1], [0, 1, 2], [1, 0, 0]),
    ("bias", {"cap": 4}, [1, 9, -9], [2, 0, 0], [-1, 4, -4]),
    ("cost", {"cap": 9, "over": 1, "under": 4}, [3, 0, 0], [1, 2, 3], [2, 8, 9]),
    ("cost", {"table": [[0, 1], [5, -2]]}, [-1, 1, -1, 1], [0, 0, 1, 1], [0, 1, 5, -2]),
    ("interval_miss_rate", {}, [0, 0, 0], [0, 1, 3], [1, 0, 0]),
    ("interval_score", {"cap": 20, "level": 0.8}, [0, 0, 0], [0.5, 2, 9], [7, 2, 20]),
    ("value", {"ends": (-5, 5)}, [0, 0, 0], [0, 0, 0], [-1, 0, 4]),
]
COLUMNS = {"lower": np.ones(3), "upper": np.full(3, 3.0), "column": np.array([-1.0, 0, 4])}
RATIOS = [
    ("precision", {"positive": "yes"}, [1, 1, 1, -1, -1], [1, 0, 0, 1, 0], 1 / 3),
    ("recall", {"positive": "yes"}, [1, 1, 1, -1, -1], [1, 0, 0, 1, 0], 1 / 2),
    ("recall", {"positive": "no"}, [1, 1, 1, -1, -1], [1, 0, 0, 1, 0], 1 / 3),
    ("weighted_percentage_error", {"cap": 4, "outcome_cap": 20}, [11, 0], [10, -30], 100 * 5 / 30),
]


@pytest.mark.parametrize(("name", "options", "predictions", "outcomes", "losses"), BY_HAND)
def test_each_metric_by_hand(name, options, predictions, outcomes, losses):
    metric = Metric(name, Parameters(options, output_bound=2, columns=COLUMNS))
    fractions = metric.per_row(np.array(predictions, float), np.array(outcomes, float))
    assert list(map(metric.units.from_fraction, fractions)) == pytest.approx(losses)


@pytest.mark.parametrize(("name", "options", "predictions", "outcomes", "ratio"), RATIOS)
def test_each_ratio_by_hand(name, options, predictions, outcomes, ratio):
    metric = Metric(name, Parameters(options, labels=["no", "yes"]))
    parts = metric.uncapped(np.array(predictions, float), np.array(outcomes, float))
    means = [np.clip(parts[name], *units).mean() for name, units in metric.parts.items()]
    assert metric.combine(means) == pytest.approx(ratio)


def test_every_mean_of_rows_is_worked_by_hand():
    assert {case[0] for case in BY_HAND + RATIOS} == {
        definition.name for definition in DEFINITIONS if not definition.statistic
    }


@pytest.mark.parametrize(
    ("spelling", "name"),
    [
        ("MAE", "absolute_error"),
        ("mape", "percentage_error"),
        ("sMAPE", "symmetric_percentage_error"),
        ("mase", "scaled_error"),
        ("wape", "weighted_percentage_error"),
    ],
)
def test_common_spellings(spelling, name):
    assert MetricSpec.parse({"name": spelling}).name == MetricSpec.parse(spelling).name == name


def test_an_unknown_name_is_an_error():
    with pytest.raises(InputError, match="There is no metric 'hinge'"):
        Metric("hinge")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "absolute_eror"}, "Did you mean 'absolute_error'"),
        ({"name": "brier", "cap": 1}, "brier takes no cap"),
        ({"name": "miss_rate"}, "miss_rate needs `tolerance`"),
        ({"name": "cost"}, "cost needs `table`, or `over` and `under`"),
        ({"name": "cost", "over": 1, "under": 1, "table": [[0]]}, "takes no table beside its other options"),
    ],
)
def test_a_wrong_name_or_option_is_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        MetricSpec.parse(fields)


NEW_FILE = """
import numpy as np
from ergocert.core.metrics.definition import Definition, Option
from ergocert.core.metrics.definitions.numbers import CAP

EXCESS = Definition(
    "excess",
    "excess",
    per_row=lambda given, predictions, outcomes: np.maximum(abs(predictions - outcomes) - given.options["slack"], 0),
    largest=lambda given: given.options["cap"],
    options=(CAP, Option("slack", float, "The error that counts as none")),
    words="error beyond {slack}",
)
"""
USE = """
import sys
from ergocert.core.metrics import definitions
definitions.__path__.append(sys.argv[1])

from ergocert.app.report.page import Exhibits, render
from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.support.samples import certify, csv, issued, read, weather

data = csv(frame := weather())
findings = certify(read(data), target="heat", prediction={"lag": 1}, metric={"name": "excess", "slack": 2})
certificate = Certificate.from_stored(issued(findings, data).to_dict())
expected = (frame.heat.diff().abs() - 2).clip(0, certificate.metric.cap).mean()
assert abs(certificate.bounds[0].empirical - expected) < 1e-9
assert verify(certificate, data, None, Limits()).mismatches == []
assert "It is the mean excess (slack: 2)." in render(certificate, Exhibits())
"""


def test_one_new_file_makes_a_metric_with_an_option_of_its_own(tmp_path):
    (tmp_path / "excess.py").write_text(NEW_FILE)
    subprocess.run([sys.executable, "-c", USE, tmp_path], cwd=ROOT, check=True)
