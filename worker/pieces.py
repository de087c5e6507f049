"""This lets a worker with no job of its own do pieces of another worker's fit."""

import logging
import time
from dataclasses import dataclass, field

from ergocert.core.backends.choice import is_device_fault
from ergocert.core.fitting.pipeline import run_piece
from ergocert.core.fitting.plan import FitPlan
from ergocert.store import fits, logs, pieces
from ergocert.store.tables import Piece, StoredFit
from ergocert.worker.checkpoints import StoredCheckpoints
from ergocert.worker.lease import Interrupted, PieceLease, WorkerContext
from ergocert.worker.planning import compute_of, load_plan, load_shards

_WAIT_SECONDS = 0.2

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Helper:
    """A helper claims and runs pieces. It keeps the latest fit's plan, since the next piece often needs it too."""

    worker: WorkerContext
    _plans: dict[str, FitPlan] = field(default_factory=dict)

    def _attempt(self, piece: Piece, fit: StoredFit) -> None:
        """Run one claimed piece under its lease, which leaves its result in the fit's checkpoints."""
        with PieceLease(self.worker, fit, piece) as lease:
            if fit.id not in self._plans:
                self.forget()
                self._plans[fit.id] = load_plan(self.worker, fit, lease, *load_shards(self.worker, fit, lease))
            checkpoints = StoredCheckpoints(self.worker, fit, lease)
            run_piece(self._plans[fit.id], piece.name, compute_of(self.worker, fit), lease.report, checkpoints)

    def run_next(self, device: str) -> bool:
        """Claim and run one piece for this kind of device, and return False if none is on offer."""
        with self.worker.database.write() as session:
            claimed = pieces.claim_next(session, device, self.worker.settings.lease_seconds)
        if claimed is None:
            return False
        (piece, fit), end, is_faulty = claimed, pieces.finish, False
        self.worker.call_for_help()
        with logs.fields(fit=fit.id, team=fit.team, piece=piece.name, device=device):
            try:
                self._attempt(piece, fit)
                logger.info("A piece of the fit is done.")
            except Interrupted:
                end = pieces.release
            except Exception as error:
                # The fit's own worker will meet the same error if it is the fit's, and report it.
                logger.exception("A piece of the fit failed, and is left to the fit's own worker.")
                is_faulty = is_device_fault(error)
        with self.worker.database.write() as session:
            end(session, piece)
        if is_faulty:
            self.worker.replace_process()
        return True

    def waits_for_more(self) -> bool:
        """Pause and return True if the fit whose plan is kept goes on, since making that plan again takes seconds."""
        with self.worker.database.read() as session:
            goes_on = bool(self._plans and fits.unfinished_among(session, list(self._plans)))
        if goes_on:
            time.sleep(_WAIT_SECONDS)
        return goes_on

    def forget(self) -> None:
        """Free the memory of the plan that is kept."""
        self._plans.clear()
