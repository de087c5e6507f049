"""A certificate's held-out entries are redone from its evidence alone, and a change to either is caught."""

import csv
import hashlib
import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ergocert.core.certificate.records.certificate import Certificate
from ergocert.core.errors import InputError
from ergocert.core.evidence import file as files
from ergocert.core.limits import Limits
from ergocert.core.verification.verify import verify
from tests.support.samples import certified, demand, issued, read, run_fit, scored, shops, weather

NAMES = ["=1+1", "'=quoted", 'a, "b"', "-7"]
INTERVAL = {"name": "interval_miss_rate", "lower": "p05", "upper": "p95"}


def numbers():
    metrics = [INTERVAL, INTERVAL | {"upper": "old", "lower": "floor"}, "wape", "bias", "mase"]
    asked = [{"metric": one, "at_most": 3} for one in metrics] + [{"better_than_baseline_by": 0.1, "claim": "long_run"}]
    frame = demand(700).assign(floor=0, time=lambda rows: rows.time.dt.tz_localize("Asia/Kolkata"))
    fields = {"target": "demand", "prediction": "forecast", "baseline": {"column": "old"}, "by": "weekday"}
    return certified(read(frame), **fields, horizon=2, interval={}, requirements=asked)


def classes():
    asked = [{"metric": "recall", "at_least": 0.5}, {"metric": "brier", "better_than_baseline_by": 0}]
    frame = scored(500).assign(region=lambda rows: rows.region.map({"north": "@north", "south": "south"}))
    fields = {"target": "defaulted", "prediction": "score", "baseline": {"lag": 1}, "by": "region"}
    return certified(read(frame), **fields, threshold=0.3, requirements=asked)


def panel():
    frame = shops(4, 100).assign(shop=np.repeat(NAMES, 100))[30:]
    fields = {"target": "sales", "prediction": {"lag": 7}, "steps": 3, "every": 2, "by": "series"}
    return certified(read(frame, series_by="shop"), **fields, independent_series=True)


def two_targets():
    frame = weather(400).drop(columns="date")
    fields = {"target": ["heat", "wind"], "inputs": {"heat": [1], "wind": [1]}, "network": {"depth": 0}}
    return run_fit(read(frame), **fields, estimator="erm", backtest={"folds": 2}, baseline={"lag": 1})


@pytest.fixture(scope="module", params=[numbers, classes, panel, two_targets])
def case(request):
    found = request.param()
    return issued(found.findings), found.evidence.to_table()


def as_csv(table):
    return b"".join([files.csv_heading(table.column_names), *files.csv_lines(table)])


def wrong_fields(certificate, evidence):
    return {one.field for one in verify(certificate, None, None, Limits(), evidence=evidence).mismatches}


def edited(table, name, change):
    values = change(table[name].to_numpy().copy())
    return table.set_column(table.column_names.index(name), name, pa.array(values, from_pandas=True))


def test_a_certificate_verifies_from_either_format(case):
    certificate, table = case
    assert hashlib.sha256(as_csv(table)).hexdigest() == certificate.evidence_sha256
    assert wrong_fields(certificate, as_csv(table)) == wrong_fields(certificate, files.to_parquet(table)) == set()


def test_a_changed_value_is_caught_even_where_the_hash_was_changed_to_fit(case):
    certificate, table = case
    name = next(one for one in table.column_names if one.startswith(certificate.headline.predictor))
    changed = edited(
        table, name, lambda values: np.where(np.arange(len(values)) == len(values) - 9, values / 50, values)
    )
    assert wrong_fields(certificate, as_csv(changed)) == {"evidence_sha256"}
    forged = certificate.model_copy(update={"evidence_sha256": files.sha256_of(changed)})
    assert wrong_fields(forged, as_csv(changed)) - {"evidence_sha256", "evidence"}


def test_errors_in_another_order_do_not_give_the_same_promise():
    found = certified(read(demand(400)), target="demand", prediction="forecast", horizon=1)
    table = edited(edited(found.evidence.to_table(), "outcome", np.flip), "external", np.flip)
    forged = issued(found.findings).model_copy(update={"evidence_sha256": files.sha256_of(table)})
    assert "period" in wrong_fields(forged, as_csv(table))


def test_a_file_that_is_no_evidence_and_a_certificate_that_has_none_get_clear_answers():
    certificate = issued(certified(read(demand(60)), target="demand", prediction="forecast").findings)
    for data in (b"", b"PAR1 broken", b"a,b\n1,2\n", b"\xff\xfe", b"series,origin,time,step,outcome\n,1,2,x,4\n"):
        assert wrong_fields(certificate, data) == {"evidence"}
    older = Certificate.read({name: one for name, one in certificate.to_dict().items() if "evidence_" not in name})
    with pytest.raises(InputError, match="issued before evidence was kept"):
        wrong_fields(older, b"")


def test_text_stays_text_in_a_spreadsheet_and_numbers_are_written_in_one_way():
    values = [0.1, 1e-7, 1e21, -2.0]
    table = pa.table({"series": NAMES, "origin": [0] * 4, "time": [1] * 4, "step": [1] * 4, "outcome": values})
    rows = list(csv.reader(io.StringIO(as_csv(table).decode())))[1:]
    assert [row[0] for row in rows] == ["'=1+1", "''=quoted", 'a, "b"', "-7"]
    # Stored hashes rest on these spellings, so no upgrade of Arrow may change them.
    assert [row[-1] for row in rows] == ["0.1", "1e-7", "1e+21", "-2"]
    assert files.read_evidence(as_csv(table), False).select([0, 4]).to_pydict() == {"series": NAMES, "outcome": values}


def test_one_series_is_read_from_one_row_group(monkeypatch):
    monkeypatch.setattr(files, "_GROUP_ROWS", 25)
    frame = pd.DataFrame({"series": np.repeat(list("abcdefgh"), 10), "outcome": np.arange(80.0)})
    stored = files.StoredEvidence(io.BytesIO(files.to_parquet(pa.table(frame))), ["e"])
    assert (stored.groups, stored.read(stored.groups)["outcome"].to_pylist()) == ([1], list(range(40, 50)))
