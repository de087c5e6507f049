"""A new forecaster and a new feature are one file each. The manual's own examples are those files."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
USE = """
import sys
from ergocert.core.features import kinds
from ergocert.core.forecasters import methods
kinds.__path__.append(sys.argv[1] + "/core/features/kinds")
methods.__path__.append(sys.argv[1] + "/core/forecasters/methods")

import numpy as np
import pytest

from ergocert.core.certificate.fitted_model import certify_fit
from ergocert.core.limits import Limits
from ergocert.core.model import Model
from ergocert.core.model.predict import inputs_of
from ergocert.core.preparation.fit import prepare
from ergocert.core.verification.verify import verify
from tests.support.samples import certify, csv, issued, read, spec, weather

data = csv(frame := weather(400))
findings = certify(read(data), target="heat", prediction={"mean_of_last": 3}, baseline={"mean_of_last": 30})
errors = [(frame.heat - frame.heat.rolling(count).mean().shift()).abs() for count in (3, 30)]
assert findings.bounds[0].measured == pytest.approx(errors[0].mean())
assert findings.comparisons[0].overall.baseline == pytest.approx(errors[1].mean())
assert "the mean of the last 30 days" in findings.comparisons[0].statement
assert verify(issued(findings, data), data, None, Limits()).mismatches == []

rows = prepare(table := read(data), spec(target="heat", estimator="erm"), Limits())
made = Model.of_one(rows.shapes[0], rows.encoding, np.zeros(rows.shapes[0].parameters))
model = Model.from_safetensors(certify_fit(rows, made)[0].to_safetensors())
place = [one.role for one in model.facts.inputs].index("month_end")
is_month_end = frame.date.astype("datetime64[s]").dt.is_month_end
assert inputs_of(model, table)[:, place].tolist() == is_month_end.tolist()
assert model.encoding.inputs[place].words(model.encoding.clock.dates)[0] == "month end"
"""


def test_the_manuals_forecaster_and_feature_each_work_from_their_one_file(tmp_path):
    examples = re.findall(r"`(core/\S+\.py)`:\n\n```py\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)
    assert len(examples) == 2
    for name, code in examples:
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(code)
    subprocess.run([sys.executable, "-c", USE, tmp_path], cwd=ROOT, check=True)
