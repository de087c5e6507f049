"""This module queues a refit."""

from dataclasses import replace

import numpy as np

from ergocert.app.datasets.operations import store_child
from ergocert.app.fits.operations import accepted, checked, queue
from ergocert.app.fits.schemas import FitView
from ergocert.app.http.pool import Context
from ergocert.app.refits.schemas import RefitRequest
from ergocert.core.documents import parse_json
from ergocert.core.errors import ConflictError, NotFoundError, quote
from ergocert.core.forecasters.source import BaselineSource
from ergocert.core.limits import LARGEST_WHOLE_NUMBER
from ergocert.core.spec import Spec
from ergocert.core.tables.later import Sent, changes, known_rows
from ergocert.store import datasets, fits, idempotency
from ergocert.store.idempotency import IdempotentRequest
from ergocert.store.observations import EARLIEST
from ergocert.store.recording import Recording
from ergocert.store.tables import StoredFit


def _with_observations(context: Context, old: StoredFit) -> str:
    """Store a new data set of a fit's old rows and its posted observations, and return its id."""
    try:
        parent, shards = datasets.load_shards(context.database, old.team, old.dataset_id, for_refit=True)
    except NotFoundError:
        # Earlier releases kept nothing of a deleted data set.
        raise ConflictError("This fit's rows were deleted. Name another `dataset`.", fields=["dataset"]) from None
    observed = Recording.load(context.database, old.team, str(old.certificate_id)).rows_since(EARLIEST)
    table = known_rows(shards, observed.times)
    absent = [name for name in table.columns if name not in observed.columns]
    values = {name: observed.values.get(name, np.full(len(observed), np.nan)) for name in table.columns}
    added, _ = changes(table, Sent(replace(observed, columns=table.columns, values=values), absent), replaces=True)
    if not len(observed):
        raise ConflictError(
            "This fit has no observations to add. Post some, or name a `dataset` that has more rows.",
            fields=["dataset"],
        )
    return store_child(context, IdempotentRequest(old.team, None), parent, shards, added, []).id


def _spec(old: StoredFit, dataset_id: str) -> tuple[Spec, list[str]]:
    """Make a refit's spec from the old fit's. Also return a warning for each requirement that is left out.

    The old fit becomes the baseline, so what was required against a baseline that was not a fit no longer applies.
    """
    spec = Spec.read(old.spec)
    dropped = [one for one in spec.requirements if one.better_than_baseline_by is not None and not spec.baseline_fit]
    fields = {
        "dataset": dataset_id,
        "end": None,
        "seed": spec.seed % (LARGEST_WHOLE_NUMBER + 1),  # earlier releases took larger ones
        "baseline": BaselineSource(fit=old.id),
        "requirements": [one for one in spec.requirements if one not in dropped],
        "holdout": None,  # held-out rows are the newest, which a refit is there to learn from
    }
    told = [f"The requirement {quote(one.name)} is left out, since the baseline is now the old fit." for one in dropped]
    return spec.model_copy(update=fields), told


def refit(context: Context, request: IdempotentRequest, fit_id: str, body: bytes) -> FitView:
    """Queue a fit's spec again with that fit as its baseline, and return the new fit's view.

    It uses the data set that `body` names, or else makes one from the old rows and the observations.
    """
    asked, database = RefitRequest.parse(parse_json(body) if body.strip() else {}), context.database
    request = request.about("refit", fit_id, asked.dataset)
    if fit := idempotency.earlier(database, request, StoredFit):
        return accepted(database, fit)
    with database.read() as session:
        old = fits.get_certified(session, request.team, fit_id)
    dataset_id, fit = asked.dataset or _with_observations(context, old), None
    try:
        spec, warnings = _spec(old, dataset_id)
        found = checked(context, request.team, spec)
        found.warnings[:0] = warnings
        fit = queue(context, request, found, None, old.id)
    finally:
        if not asked.dataset and (fit is None or fit.dataset_id != dataset_id):
            with database.write() as session:
                datasets.delete(session, request.team, dataset_id)
    return accepted(database, fit)
