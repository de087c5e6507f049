"""This holds what users do to stored fits: create, load, cancel and delete them. What workers do is in `jobs`."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from sqlalchemy import select
from sqlalchemy.orm import Session

from ergocert.core.certified import CertifiedModel
from ergocert.core.compute import Device
from ergocert.core.errors import ConflictError, InputError, NotFoundError
from ergocert.core.forecasters.earlier_fit import BaselineFit
from ergocert.core.model import Model
from ergocert.core.monitor.state import MonitorState
from ergocert.core.origins.split import RowCounts
from ergocert.core.spec import CertificateSpec, Spec
from ergocert.store import blobs, briefs, certificates, datasets, jobs, labels, records
from ergocert.store.database import Database, lock_team
from ergocert.store.tables import UNFINISHED, Dataset, Monitor, StoredFit, new_id, now


def create(
    session: Session,
    team: str,
    spec: Spec,
    rows: RowCounts | None,
    warnings: list[str],
    device: Device | None,
    parent_id: str | None = None,
) -> StoredFit:
    """Queue a fit of a spec, and return its row.

    `device` is the kind of device that must run it, or None for any. `parent_id` names the fit that it refits. Raises
    `NotFoundError` if the data set is gone, and `InputError` if the baseline fit is.
    """
    # The lock keeps the data set from being deleted before this row can be seen.
    dataset = records.get(session, Dataset, team, spec.dataset, lock=True)
    require_baseline(session, team, spec)
    fit = StoredFit(
        id=new_id("fit"),
        team=team,
        dataset_id=dataset.id,
        # Some defaults depend on which fields were given, so a spec that is not yet resolved keeps only those.
        spec=spec.model_dump(mode="json", exclude_unset=rows is None),
        rows=dict(rows or {}),
        warnings=warnings,
        device=device,
        parent_id=parent_id,
        **briefs.columns(briefs.of_spec(spec.to_dict(), dataset.brief["name"])),
    )
    session.add(fit)
    labels.attach(session, fit, spec.labels)
    session.flush()
    return fit


def get_succeeded(session: Session, team: str, fit_id: str) -> StoredFit:
    """Return a team's fit. Raise `ConflictError` if it has not succeeded, and `NotFoundError` if there is none."""
    fit = records.get(session, StoredFit, team, fit_id)
    if fit.state in UNFINISHED:
        raise ConflictError(f"This fit is still {fit.state}. Wait for it with GET /v1/fits/{fit.id}?wait=60.")
    if fit.state != "succeeded":
        raise ConflictError(f"This fit has no result: it {f'failed. {fit.error}' if fit.error else 'was cancelled.'}")
    return fit


def get_certified(session: Session, team: str, fit_id: str) -> StoredFit:
    """Return a fit that has succeeded and still has its certificate."""
    if (fit := get_succeeded(session, team, fit_id)).certificate_id is None:
        raise ConflictError(
            "This fit's certificate was deleted, with the latest rows that its forecasts start from. "
            "Only its draws and scores are left. To forecast, fit the data set again."
        )
    return fit


@contextmanager
def _as_a_fault_of_the_baseline() -> Iterator[None]:
    """Report a missing or unusable fit within this block as an `InputError` about the spec's `baseline`."""
    try:
        yield
    except (NotFoundError, ConflictError) as error:
        raise InputError(f"baseline: {error}", fields=["baseline"]) from None


def require_baseline(session: Session, team: str, spec: CertificateSpec) -> None:
    """Refuse to queue a job whose baseline fit was deleted while its spec was being checked."""
    if spec.baseline_fit:
        with _as_a_fault_of_the_baseline():
            get_certified(session, team, spec.baseline_fit)


def load_model(session: Session, fit: StoredFit) -> Model:
    """Load a fit's model from its stored draws."""
    return Model.from_safetensors(blobs.read(session, fit, "draws"))


def load_certified(session: Session, team: str, fit_id: str) -> tuple[CertifiedModel, Monitor]:
    """Load a fit's model with its certificate and its present prediction intervals, and its monitor's row too."""
    fit = get_certified(session, team, fit_id)
    issued, monitor = certificates.load(session, team, str(fit.certificate_id))
    return CertifiedModel(load_model(session, fit), issued, MonitorState.read(monitor.state).intervals), monitor


def load_baseline(database: Database, dataset: Dataset, spec: CertificateSpec) -> BaselineFit | None:
    """Load the fit that a spec compares with, or None if it names none. Raise `InputError` if it is unusable."""
    if spec.baseline_fit is None:
        return None
    with _as_a_fault_of_the_baseline(), database.read() as session:
        certified, _ = load_certified(session, dataset.team, spec.baseline_fit)
    return certified.as_baseline(dataset.sha256)


def among(session: Session, kind: type[StoredFit], fit_ids: Collection[str]) -> Sequence[StoredFit]:
    """Return the fits or jobs that have these ids. The caller must check that they belong to its team."""
    return session.scalars(select(kind).where(kind.id.in_(fit_ids), kind.own_rows())).all()


def unfinished_among(session: Session, fit_ids: Collection[str]) -> set[str]:
    """Return those of these ids whose jobs are still queued or running, whichever team they belong to."""
    return set(session.scalars(select(StoredFit.id).where(StoredFit.id.in_(fit_ids), StoredFit.state.in_(UNFINISHED))))


def cancel(session: Session, team: str, fit_id: str) -> StoredFit:
    """Cancel a queued or running fit. Raise `ConflictError` if it has already succeeded or failed.

    This takes the attempt's token away, so the worker's next write finds no row, and it stops.
    """
    fit = records.get(session, StoredFit, team, fit_id, lock=True)
    if fit.state in UNFINISHED:
        fit.state, fit.stage, fit.token, fit.finished_at = "cancelled", "done", None, now()
        jobs.announce(session, fit, "fit.cancelled")
    elif fit.state != "cancelled":
        raise ConflictError(f"This fit has already {fit.state}, so it cannot be cancelled.")
    return fit


def delete(session: Session, team: str, fit_id: str) -> None:
    """Delete a fit and its draws, unless an unfinished job compares with it. Its certificate stays."""
    lock_team(session, team)
    fit = records.get(session, StoredFit, team, fit_id, lock=True)
    jobs.refuse_while_needed(session, "fit", jobs.compares_with(team, fit.id))
    blobs.remove(session, fit)
    labels.remove(session, fit)
    session.delete(fit)
    datasets.discard_unneeded(session, team)
