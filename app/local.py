"""Certificates straight from files, with no server and no database."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

from ergocert.app.terminal import note, progress_bar
from ergocert.core.certificate import verify
from ergocert.core.certificate.document import Certificate, DatasetFacts, Findings, issue
from ergocert.core.certificate.external import certify_external
from ergocert.core.certificate.fitted import check_fit
from ergocert.core.documents import parse_json
from ergocert.core.errors import InputError
from ergocert.core.limits import Limits
from ergocert.core.spec import ExternalSpec, Spec
from ergocert.core.tables.options import ReadOptions
from ergocert.core.tables.read import read_table
from ergocert.core.tables.table import Table
from ergocert.store.settings import Settings
from ergocert.store.tables import new_id


class Loaded(NamedTuple):
    table: Table
    facts: DatasetFacts
    warnings: list[str]

    def certificate(self, findings: Findings) -> Certificate:
        """Nothing is stored, so nothing counts earlier certificates of the file."""
        return issue(findings.with_warnings(self.warnings), new_id("cert"), None, self.facts, ordinal=1)


def _read_bounded(path: Path, limits: Limits) -> bytes:
    with path.open("rb") as file:
        return file.read(limits.max_upload_bytes + 1)


def load(path: Path, upload: dict[str, Any], limits: Limits) -> Loaded:
    data, options = _read_bounded(path, limits), ReadOptions.parse({"name": path.stem[:200]} | upload)
    table, warnings = read_table(data, options, limits)
    facts = DatasetFacts(id=None, name=options.name, sha256=hashlib.sha256(data).hexdigest(), upload=options.to_dict())
    return Loaded(table, facts, warnings)


def spec_fields(path: Path | None, loaded: Loaded, **flags: str | None) -> dict[str, Any]:
    """Flags come before the file."""
    fields = parse_json(path.read_bytes()) if path else {}
    if not isinstance(fields, dict):
        raise InputError('A spec is a JSON object, such as {"effort": "quick"}.')
    return fields | {"dataset": loaded.facts.name} | {name: value for name, value in flags.items() if value is not None}


def fit_file(loaded: Loaded, fields: dict[str, Any], settings: Settings, draws: Path | None) -> Certificate:
    spec = Spec.parse(fields)
    # A mistake is reported before torch takes its seconds to load.
    check_fit(loaded.table, spec, settings)
    if draws and not draws.parent.is_dir():
        raise InputError(f"There is no folder {draws.parent} to write the draws in.")
    with progress_bar() as report:
        from ergocert.core.fit import fit

        result = fit(loaded.table, spec, settings, settings.compute, report)
    if draws:
        draws.write_bytes(result.model.to_safetensors())
    return loaded.certificate(result.findings)


def certify_file(loaded: Loaded, fields: dict[str, Any]) -> Certificate:
    return loaded.certificate(certify_external(loaded.table, ExternalSpec.parse(fields))[0])


def verify_files(path: Path, data_path: Path | None, draws_path: Path | None, limits: Limits) -> tuple[list[str], str]:
    """The mismatches, and what was checked."""
    certificate = Certificate.from_stored(parse_json(path.read_bytes()))
    data, draws = (_read_bounded(own, limits) if own else None for own in (data_path, draws_path))
    mismatches, checked = list(verify.check_arithmetic(certificate)), ["its arithmetic"]
    for what, stated, content in (
        ("data", certificate.dataset.sha256, data),
        ("draws", certificate.draws_sha256, draws),
    ):
        if content is not None:
            mismatches += verify.check_hash(what, stated, content)
            checked.append(f"the hash of the {what}")
    if data is None or (draws is None and certificate.draws_sha256):
        note(
            "The measured losses were not checked. "
            f"Give --data{' and --draws' * bool(certificate.draws_sha256)} for that."
        )
    elif not mismatches:
        mismatches += verify.check_measurements(certificate, data, draws, limits)
        checked.append("its measured losses")
    return mismatches, ", ".join(checked)
