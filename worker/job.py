"""This claims queued jobs and runs them, in the same way under Celery and in the embedded service."""

import json
import logging
from functools import partial
from typing import cast

from sqlalchemy.exc import SQLAlchemyError

from ergocert.core.backends.choice import is_device_fault
from ergocert.core.compute import BackendName
from ergocert.core.errors import ErgocertError
from ergocert.core.evidence.fingerprint import Fingerprints, fingerprints
from ergocert.core.fitting.backtesting import FOLDS
from ergocert.core.fitting.devices import compute_for
from ergocert.core.fitting.pipeline import fit
from ergocert.core.fitting.plan import FitPlan
from ergocert.core.fitting.result import FitResult, FittedModelFacts
from ergocert.core.fitting.switch import decide
from ergocert.core.spec import Spec
from ergocert.store import blobs, certificates, jobs, logs, monitors
from ergocert.store.database import cause_of
from ergocert.store.tables import CertificateJob, CountingJob, Dataset, StoredFit
from ergocert.worker.checkpoints import StoredCheckpoints
from ergocert.worker.counting import count_queued
from ergocert.worker.gpu_health import device_for_next_job
from ergocert.worker.lease import Interrupted, Lease, WorkerContext
from ergocert.worker.own_model import certify_queued
from ergocert.worker.pieces import Helper
from ergocert.worker.planning import compute_of, load_plan, load_shards

# A helper must load the table and plan the fit again, which only a fit of so many rows × steps repays.
_LEAST_SHARED = 20_000

logger = logging.getLogger(__name__)


def _save(
    worker: WorkerContext, claimed: StoredFit, dataset: Dataset, result: FitResult, fingerprints: Fingerprints
) -> None:
    """Store a fit's draws, certificate and final state in one transaction. Raise `Interrupted` if the fit is lost."""
    findings, draws = result.findings.with_warnings(claimed.warnings), result.model.to_safetensors()
    # A monitor that is one shard reads the first state of its intervals from the draws.
    intervals = result.model.intervals if len(result.latest) > 1 else None
    beginning = monitors.Beginning.of(result.latest, findings.resolved_spec.targets, intervals, result.paths)
    with worker.database.write() as session:
        if (row := jobs.succeed(session, claimed)) is None:
            raise Interrupted
        blobs.write(session, row, "draws", draws)
        blobs.write(session, row, "details", json.dumps(result.details).encode())
        certificate = certificates.create(
            session, worker.settings, dataset, row.id, findings, beginning, fingerprints, result.evidence
        )
        row.certificate_id, row.warnings, row.scores = (
            certificate.id,
            certificate.document["warnings"],
            dict(findings.scores),
        )
        row.rows = dict(findings.rows) if len(result.latest) > 1 else row.rows
        row.diagnostics = result.diagnostics.to_dict() if result.diagnostics else None
        row.model = FittedModelFacts(**dict(result.model.facts), predictor=findings.default_predictor).to_dict()
        row.switch = decide(findings).to_dict() if row.parent_id else None
        verdict = findings.verdict.state if findings.verdict else None
        jobs.announce(session, row, "fit.succeeded", certificate=certificate.id, verdict=verdict, switch=row.switch)


def _explain(error: Exception) -> str:
    """Word an error that failed a job, for the user to read."""
    if isinstance(error, ErgocertError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Use fewer rows or inputs, or a smaller network."
    return f"The worker met an unexpected error, whose trace is in its log: {error!r:.300}"


def _record_plan(worker: WorkerContext, claimed: StoredFit, plan: FitPlan) -> None:
    """Store what the API would have found out about a fit, had its data set been small enough to check at once."""
    with worker.database.write() as session:
        if not jobs.record_plan(session, claimed, plan.rows.spec.to_dict(), dict(plan.counts), claimed.warnings):
            raise Interrupted


def _record_backend(worker: WorkerContext, claimed: StoredFit) -> None:
    """Store the back end that a GPU worker settled on, so that helpers and any retry use the same."""
    with worker.database.write() as session:
        if not jobs.record_backend(session, claimed, cast(BackendName, claimed.backend)):
            raise Interrupted


def _attempt(worker: WorkerContext, claimed: StoredFit, lease: Lease) -> None:
    """Load a claimed fit's data and spec, run the fit with any workers that help, and store its results."""
    (dataset, table), spec = load_shards(worker, claimed, lease), Spec.read(claimed.spec)
    checkpoints = StoredCheckpoints(worker, claimed, lease, table.rows * spec.path_steps >= _LEAST_SHARED)
    if spec.holdout is None:
        checkpoints.offer([FOLDS])  # at once, so that a helper plans while this worker does
    plan = load_plan(worker, claimed, lease, dataset, table)
    if not claimed.rows:
        claimed.warnings = list(dict.fromkeys([*claimed.warnings, *plan.judged.notes.warnings]))
        lease.despite_outages(partial(_record_plan, worker, claimed, plan))
    if claimed.backend is None:
        claimed.backend = compute_for(plan, worker.settings.compute).backend
        lease.despite_outages(partial(_record_backend, worker, claimed))
    prints = fingerprints(table, plan.rows.spec.targets)
    result = fit(plan, compute_of(worker, claimed), lease.report, checkpoints)
    lease.despite_outages(partial(_save, worker, claimed, dataset, result, prints))


_RUNNERS = {StoredFit: _attempt, CertificateJob: certify_queued, CountingJob: count_queued}


def _after_device_fault(worker: WorkerContext, claimed: StoredFit, error: Exception) -> None:
    """Hand a fit back for a retry after its GPU failed, and then replace this process."""
    logger.exception("The GPU failed, so this process ends and the fit is handed back.")
    try:
        with worker.database.write() as session:
            jobs.retry(session, claimed, f"Its GPU or worker failed {jobs.MOST_CLAIMS} times, last with {error!r:.300}")
    finally:
        worker.replace_process()


def _run(worker: WorkerContext, claimed: StoredFit) -> None:
    """Run one claimed job under a lease. Hand it back if it is interrupted, and mark it as failed on an error."""
    try:
        with Lease(worker, claimed) as lease:
            _RUNNERS[type(claimed)](worker, claimed, lease)
        logger.info("The fit succeeded.")
    except Interrupted:
        with worker.database.write() as session:
            jobs.release(session, claimed)
        is_stopping = worker.is_stopping()
        logger.info("The fit was handed back." if is_stopping else "The fit is no longer this worker's, so it stopped.")
    except Exception as error:
        if is_device_fault(error):
            _after_device_fault(worker, claimed, error)
            return
        logger.exception("The fit failed.")
        with worker.database.write() as session:
            jobs.fail(session, claimed, _explain(error))


def run_queued(worker: WorkerContext) -> None:
    """Claim and run jobs until none is left for this worker, it is told to stop, or the database fails.

    With no job queued, it does pieces of the fits that other workers run.
    """
    helper = Helper(worker)
    on_cpu: BackendName = "torch" if worker.settings.backend == "torch" else "fused"
    try:
        while not worker.is_stopping() and (device := device_for_next_job(worker)):
            with worker.database.write() as session:
                claimed = jobs.claim_next(
                    session, device, on_cpu if device == "cpu" else None, worker.settings.lease_seconds
                )
            if claimed is None:
                if helper.run_next(device) or helper.waits_for_more():
                    continue
                return
            helper.forget()
            with logs.fields(fit=claimed.id, team=claimed.team, attempt=claimed.attempts, device=device):
                logger.info("The fit started.")
                _run(worker, claimed)
    except SQLAlchemyError as error:
        # A fit that was held will lose its lease, and run again.
        logger.warning("The database cannot be used just now: %s.", cause_of(error))
