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
]


@pytest.mark.parametrize(("name", "options", "predictions", "outcomes", "losses"), BY_HAND)
def test_each_metric_by_hand(name, options, predictions, outcomes, losses):
    metric = Metric(name, Parameters(options, output_bound=2))
    fractions = metric.per_row(np.array(predictions, float), np.array(outcomes, float))
    assert metric.range * fractions == pytest.approx(losses)
    assert fractions.max() <= 1


def test_every_metric_is_worked_by_hand():
    assert {case[0] for case in BY_HAND} == set(DEFINITIONS)


def test_an_unknown_name_is_an_error():
    with pytest.raises(InputError, match="There is no metric 'hinge'"):
        Metric("hinge")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"name": "absolute_eror"}, "Did you mean 'absolute_error'"),
        ({"name": "brier", "cap": 1}, "brier takes no cap"),
        ({"name": "miss_rate"}, "miss_rate needs a tolerance"),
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
    words="error beyond {slack:g}",
)
"""
USE = """
import sys
from ergocert.core.metrics import definitions
definitions.__path__.append(sys.argv[1])

from ergocert.app.report.page import Exhibits, render
from ergocert.core.certificate.document import Certificate
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.support.samples import certify, csv, issued, read, weather

data = csv(frame := weather())
findings = certify(read(data), target="heat", prediction={"lag": 1}, metric={"name": "excess", "slack": 2})
certificate = Certificate.from_stored(issued(findings, data).to_dict())
expected = (frame.heat.diff().abs() - 2).clip(0, certificate.metric.cap).mean()
assert abs(certificate.bounds[0].empirical - expected) < 1e-9
assert verify(certificate, data, None, Limits()).mismatches == []
assert "the expected error beyond 2 of your model" in render(certificate, Exhibits())
"""


def test_one_new_file_makes_a_metric_with_an_option_of_its_own(tmp_path):
    (tmp_path / "excess.py").write_text(NEW_FILE)
    subprocess.run([sys.executable, "-c", USE, tmp_path], cwd=ROOT, check=True)
