"""The one function that runs a job, under Celery or embedded."""

import json
import logging
import threading
from typing import cast

from sqlalchemy.exc import InterfaceError, OperationalError

from ergocert.core.backends.choice import choose_backend, choose_device
from ergocert.core.compute import BackendName, Compute
from ergocert.core.errors import ErgocertError
from ergocert.core.fit import Fit as Result
from ergocert.core.fit import fit
from ergocert.core.spec import Spec
from ergocert.store import blobs, certificates, datasets, jobs
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from ergocert.store.tables import Dataset, Fit
from ergocert.worker.lease import Interrupted, Lease

logger = logging.getLogger(__name__)


def _save(database: Database, claimed: Fit, dataset: Dataset, result: Result) -> None:
    """Draws, certificate and final state, in one transaction."""
    findings, draws = result.findings.with_warnings(claimed.warnings), result.model.to_safetensors()
    with database.write() as session:
        if (row := jobs.succeed(session, claimed)) is None:
            raise Interrupted
        blobs.write(session, row, "draws", draws)
        blobs.write(session, row, "details", json.dumps(result.details).encode())
        certificate = certificates.create(session, dataset, row.id, findings, result.latest_rows)
        row.certificate_id, row.warnings, row.scores = certificate.id, certificate.document["warnings"], findings.scores
        row.model = result.model.describe() | {"predictor": findings.headline.predictor}


def _explain(error: Exception) -> str:
    if isinstance(error, ErgocertError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory. Use fewer rows or inputs, or a smaller network."
    return f"The worker met an unexpected error, whose trace is in its log: {error!r:.300}"


def _run(database: Database, settings: Settings, claimed: Fit, stopping: threading.Event) -> None:
    compute = Compute(choose_device(settings.compute), cast(BackendName, claimed.backend), settings.threads)
    try:
        with Lease(database, claimed, settings.lease_seconds, stopping) as lease:
            dataset, table = datasets.load(database, claimed.team, claimed.dataset_id)
            _save(database, claimed, dataset, fit(table, Spec.parse(claimed.spec), settings, compute, lease.report))
        logger.info("%s succeeded", claimed.id)
    except Interrupted:
        logger.info("%s was stopped", claimed.id)
        with database.write() as session:
            jobs.release(session, claimed)
    except (OperationalError, InterfaceError):
        # The fit is not at fault. Its lease will run out, and it will run again.
        raise
    except Exception as error:
        logger.exception("%s failed", claimed.id)
        with database.write() as session:
            jobs.fail(session, claimed, _explain(error))


def run_queued(database: Database, settings: Settings, stopping: threading.Event) -> None:
    """Run fits until there is none left that this worker may take."""
    device, backend = choose_device(settings.compute), choose_backend(settings.compute)
    while not stopping.is_set():
        with database.write() as session:
            claimed = jobs.claim_next(session, device, backend, settings.lease_seconds)
        if claimed is None:
            return
        logger.info("%s started, attempt %d on %s", claimed.id, claimed.attempts, device)
        _run(database, settings, claimed, stopping)
