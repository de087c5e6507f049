"""This module fits and certifies models in the caller's own process, with no server and no database."""

import hashlib
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ergocert.app.library.evidence import OwnCertificate
from ergocert.app.library.fitted import Fitted, load
from ergocert.app.library.frames import Data, Json, csv_sha256, file_of, options_for, rows_of, spec_of
from ergocert.app.report.page import Exhibits, render
from ergocert.core.certificate.issue import issue
from ergocert.core.certificate.own_model import certify_own_model
from ergocert.core.certificate.records.certificate import Certificate, DatasetFacts, Findings
from ergocert.core.certified import CertifiedModel
from ergocert.core.errors import InputError
from ergocert.core.evidence.fingerprint import fingerprints
from ergocert.core.fitting.plan import FitPlan, checked_plan
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.limits import Limits
from ergocert.core.model.draws import Model
from ergocert.core.model.forecast import Forecast, ForecastOptions, path_records, require_whole
from ergocert.core.model.forecast import forecast as forecast_of
from ergocert.core.model.start import Start
from ergocert.core.model.totals import check_total
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.tables.read import read_upload
from ergocert.core.tables.table import Table
from ergocert.store.settings import Settings, load_settings
from ergocert.store.tables import new_id

File = str | PathLike[str]
Progress = Callable[[str, float], None]

# Nothing is stored, so only this process's certificates can be counted, each by its file and its fingerprint.
_issued: list[set[object]] = []


class _Loaded(NamedTuple):
    """Holds a table that has been read, what its certificate says of its source, and the reader's warnings."""

    table: Table
    facts: DatasetFacts
    warnings: list[str]

    def spec(self, fields: Mapping[str, Any]) -> tuple[Json, BaselineFit | None]:
        """Turn keyword arguments into a spec's JSON. Also return the earlier fit that is its baseline, if any.

        A baseline's `fit` is a `Fitted`, or the folder that one was saved to.
        """
        baseline, rival = fields.get("baseline"), None
        if isinstance(baseline, Mapping) and (given := baseline.get("fit")) is not None:
            fitted = given if isinstance(given, Fitted) else load(given)
            rival = fitted.as_baseline(self.facts.sha256)
            fields = {**fields, "baseline": {**baseline, "fit": fitted.certificate.fit or fitted.certificate.id}}
        return {"dataset": self.facts.name or "frame"} | spec_of(fields), rival

    def certificate(self, findings: Findings) -> Certificate:
        """Issue a certificate of these findings, which counts those that this process has issued on the same data."""

        def count(target: str) -> int:
            """Note a certificate for this target, and count all so far on the same file or outcomes."""
            _issued.append(marks := {(self.facts.sha256, target), *fingerprints(self.table, [target])[target]})
            return sum(not marks.isdisjoint(earlier) for earlier in _issued)

        return issue(findings.with_warnings(self.warnings), new_id("cert"), None, self.facts, count)


def _load(data: Data, upload: Mapping[str, Any] | None, limits: Limits) -> _Loaded:
    """Read a DataFrame or a file as a table, and hash its bytes. A frame's bytes are those of its CSV."""
    if isinstance(data, str | PathLike):
        content, options = file_of(data, upload, limits.max_upload_bytes + 1)
        (table, warnings), sha256 = read_upload(content, options, limits), hashlib.sha256(content).hexdigest()
    else:
        options = options_for(data, upload)
        (table, warnings), sha256 = read_upload(rows_of(data), options, limits), csv_sha256(data, limits)
    return _Loaded(table, DatasetFacts(id=None, name=options.name, sha256=sha256, upload=options), warnings)


def check_folders(*files: File | None) -> None:
    """Raise `InputError` if a file is named twice or its folder is missing, before the work that would write it."""
    paths = [Path(file) for file in files if file]
    places = [path.resolve() for path in paths]
    for path, place in zip(paths, places, strict=True):
        if places.count(place) > 1 and not place.is_char_device():
            raise InputError(f"{path} is named twice, so one thing would be written over another. Give each its file.")
        if not path.parent.is_dir():
            raise InputError(f"There is no folder {path.parent} to write {path.name} in.")


def _reported(certificate: Certificate, exhibits: Exhibits, report: File | None) -> Certificate:
    """Write the certificate's HTML report to the file `report`, if one is given, and return the certificate."""
    if report:
        Path(report).write_text(render(certificate, exhibits), encoding="utf-8")
    return certificate


def fit(
    data: Data,
    target: str | list[str],
    *,
    upload: Mapping[str, Any] | None = None,
    report: File | None = None,
    progress: Progress = lambda stage, fraction: None,
    **spec: Any,
) -> Fitted:
    """Fit a network to a DataFrame, or to the file at a path, and certify it.

    Further keywords are fields of a spec, such as `inputs={"load": [1, 24]}` or `effort="quick"`. `upload` says how
    to read the data, such as `{"time": "day"}`. `report` is a file to write the HTML report to. `progress` hears
    the stage and the fraction done.
    """
    check_folders(report)
    settings = load_settings()
    loaded = _load(data, upload, settings)
    return _run(loaded, _plan(loaded, spec | {"target": target}, settings), settings, report, progress)


def _plan(loaded: _Loaded, spec: Mapping[str, Any], limits: Limits) -> FitPlan:
    """Check a spec against the loaded table, and plan its fit."""
    fields, rival = loaded.spec(spec)
    return checked_plan(loaded.table, Spec.parse(fields), limits, rival)


def _run(loaded: _Loaded, plan: FitPlan, settings: Settings, report: File | None, progress: Progress) -> Fitted:
    """Run a planned fit, issue its certificate, and write its report if `report` names a file."""
    # A mistake has been reported before torch takes its seconds to load.
    from ergocert.core.fitting.pipeline import fit as run

    result = run(plan, settings.compute, progress)
    exhibits = Exhibits(result.details, result.model, result.diagnostics, result.latest_rows if report else None)
    certificate = _reported(loaded.certificate(result.findings), exhibits, report)
    return Fitted(result.model, certificate, result.evidence.parquet if result.evidence else None)


def fit_and_forecast(
    data: Data,
    upload: Mapping[str, Any] | None,
    report: File | None,
    progress: Progress,
    spec: Mapping[str, Any],
    options: ForecastOptions,
) -> tuple[Fitted, Forecast]:
    """Fit a network, and return it with its forecast past the last outcome.

    A target of numbers gets 90% intervals, unless the spec says otherwise. A missing future value raises `InputError`
    before the fit starts.
    """
    check_folders(report)
    settings = load_settings()
    loaded, target = _load(data, upload, settings), spec["target"]
    is_number = isinstance(target, str) and loaded.table.column(target, "target").type == "number"
    plan = _plan(loaded, {"steps": 1, "interval": {} if is_number else None, **spec}, settings)
    latest = plan.rows.latest.whole()
    check_total([total.name for total in plan.rows.spec.totals or []], options)
    # Before the fit, a network of no weights shows whether a future value is missing.
    shape = plan.rows.shapes[0]
    require_whole(
        forecast_of(
            Model.of_one(shape, plan.rows.encoding, np.zeros(shape.parameters)),
            "network",
            Start(latest),
            ForecastOptions(explain=options.explain),
        )
    )
    fitted = _run(loaded, plan, settings, report, progress)
    return fitted, CertifiedModel(fitted.model, fitted.certificate).forecast(latest, options)


def forecast_file_with(
    fitted: Fitted, file: File, upload: Mapping[str, Any], options: ForecastOptions
) -> tuple[Forecast, list[str]]:
    """Forecast a file with an existing fit, and return that with the reader's warnings. A missing future is refused.

    The file is read as the fitted one was, except where `upload` says otherwise.
    """
    model, limits = CertifiedModel(fitted.model, fitted.certificate), load_settings()
    content, reading = file_of(file, fitted.certificate.dataset.upload | dict(upload), limits.max_upload_bytes + 1)
    table, warnings = read_upload(content, reading, limits)
    return require_whole(model.forecast(model.conform(table, with_outcomes=True)[0], options)), warnings


def forecast(
    data: Data,
    target: str | list[str],
    steps: int = 1,
    *,
    upload: Mapping[str, Any] | None = None,
    report: File | None = None,
    progress: Progress = lambda stage, fraction: None,
    **spec: Any,
) -> pd.DataFrame:
    """Fit a network, and return its forecast of `steps` steps past the last outcome, with intervals, as a frame.

    The frame's `attrs["summary"]` is the certificate's summary. The other arguments are those of `fit`.
    """
    fitted, answer = fit_and_forecast(
        data, upload, report, progress, spec | {"target": target, "steps": steps}, ForecastOptions()
    )
    frame = pd.DataFrame(path_records(answer))
    frame.attrs["summary"] = fitted.certificate.summary
    return frame


def certify(
    data: Data,
    target: str,
    prediction: str | list[str] | Json | None = None,
    *,
    upload: Mapping[str, Any] | None = None,
    report: File | None = None,
    **spec: Any,
) -> OwnCertificate:
    """Certify your own model from the column `prediction`, which it made without sight of these outcomes.

    A list of columns gives a leaderboard.
    """
    check_folders(report)
    loaded = _load(data, upload, settings := load_settings())
    settings.check_whole(len(loaded.table.as_filed))
    fields, rival = loaded.spec(spec | {"target": target, "prediction": prediction})
    found = certify_own_model(loaded.table, ExternalSpec.parse(fields), rival)
    exhibits = Exhibits(found.details, latest_rows=found.latest_rows)
    assert found.evidence is not None  # all of an own model's rows are held out
    return OwnCertificate.of(_reported(loaded.certificate(found.findings), exhibits, report), found.evidence)
