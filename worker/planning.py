"""This loads what a claimed fit needs, and plans it. A fit's own worker and its helpers make the same plan."""

from typing import cast

from ergocert.core.compute import BackendName, Compute, Device
from ergocert.core.fitting.plan import FitPlan, plan_fit
from ergocert.core.spec import Spec
from ergocert.core.tables.shards import Shards
from ergocert.store import datasets, fits
from ergocert.store.tables import Dataset, StoredFit
from ergocert.store.work_limit import check_work
from ergocert.worker.lease import Lease, WorkerContext


def compute_of(worker: WorkerContext, fit: StoredFit) -> Compute:
    """Give the device and back end that a fit has recorded, with this worker's count of threads.

    The `fused` back end is the CPU's, also on a worker that has a GPU.
    """
    device = "cpu" if fit.backend == "fused" else fit.device
    return Compute(cast(Device, device), cast(BackendName, fit.backend), worker.settings.threads)


def load_shards(worker: WorkerContext, fit: StoredFit, lease: Lease) -> tuple[Dataset, Shards]:
    """Load a fit's data set and its table, waiting out any outage of the database."""
    return lease.despite_outages(lambda: datasets.load_shards(worker.database, fit.team, fit.dataset_id))


def load_plan(worker: WorkerContext, fit: StoredFit, lease: Lease, dataset: Dataset, table: Shards) -> FitPlan:
    """Plan a fit from its stored spec. Raise `InputError` for what the API left unchecked in a large data set."""
    spec = Spec.read(fit.spec)
    baseline_fit = lease.despite_outages(lambda: fits.load_baseline(worker.database, dataset, spec))
    plan = plan_fit(table, spec, worker.settings, baseline_fit)
    if not fit.rows:
        check_work(plan.rows, worker.settings)
    return plan
