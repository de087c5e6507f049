"""This runs the job that certifies a user's own model, with the same numbers that the API itself would give."""

from functools import partial

from ergocert.core.certificate.own_model import certify_own_model
from ergocert.core.evidence.fingerprint import fingerprints
from ergocert.core.spec import ExternalSpec
from ergocert.store import datasets, fits, jobs, own_models
from ergocert.store.tables import StoredFit
from ergocert.worker.lease import Interrupted, Lease, WorkerContext


def certify_queued(worker: WorkerContext, claimed: StoredFit, lease: Lease) -> None:
    """Run a claimed job that certifies a user's own model, and store its certificate with its final state."""
    database, spec = worker.database, ExternalSpec.parse(claimed.spec)
    dataset, table = lease.despite_outages(
        partial(datasets.load, database, worker.settings, claimed.team, claimed.dataset_id)
    )
    baseline_fit = lease.despite_outages(lambda: fits.load_baseline(database, dataset, spec))
    lease.report("certifying", 0.0)
    found = certify_own_model(table, spec, baseline_fit)
    prints = fingerprints(table, found.findings.resolved_spec.targets)

    def save() -> None:
        with database.write() as session:
            if (row := jobs.succeed(session, claimed)) is None:
                raise Interrupted
            row.certificate_id = own_models.save(session, worker.settings, dataset, found, prints).id

    lease.despite_outages(save)
