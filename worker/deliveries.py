"""Sending webhooks, by the Standard Webhooks scheme. Every worker does, beside its fits."""

import asyncio
import logging
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
from sqlalchemy.exc import SQLAlchemyError
from standardwebhooks.webhooks import Webhook as Signer

from ergocert.core.errors import InputError
from ergocert.store import webhooks
from ergocert.store.database import Database
from ergocert.store.settings import Settings
from ergocert.store.tables import Delivery, Webhook, now

_AT_ONCE, _FOR_ONE_TEAM = 8, 3
_ANSWER_SECONDS = 10

logger = logging.getLogger(__name__)


async def _post(address: httpx.URL, delivery: Delivery, secret: str) -> int:
    """The answer's body is never read, and no redirect is followed."""
    sent_at = now()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Signer(secret).sign(delivery.id, sent_at, delivery.payload),
    }
    async with (
        asyncio.timeout(_ANSWER_SECONDS),
        httpx.AsyncClient(timeout=None) as client,
        client.stream("POST", address, content=delivery.payload, headers=headers) as response,
    ):
        return response.status_code


class Sender:
    """One delivery at a time for each webhook, and a few for each team, so that slow receivers hold up no other."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._threads, self._lock = ThreadPoolExecutor(_AT_ONCE), threading.Lock()
        self._sending: dict[str, str] = {}  # the team of each webhook

    def start_due(self) -> None:
        with self._lock:
            while len(sending := dict(self._sending)) < _AT_ONCE:
                full = [team for team, count in Counter(sending.values()).items() if count >= _FOR_ONE_TEAM]
                busy = webhooks.Busy(list(sending), full)
                with self._database.read() as session:
                    if not webhooks.any_due(session, busy):
                        return
                with self._database.write() as session:
                    claimed = webhooks.claim(session, busy, _ANSWER_SECONDS + min(self._settings.lease_seconds, 20))
                if claimed is None:
                    return
                self._sending[claimed[1].id] = claimed[1].team
                self._threads.submit(self._send, *claimed)

    def _attempt(self, delivery: Delivery, webhook: Webhook) -> tuple[int | None, str | None]:
        try:
            # The operator may have withdrawn its host since.
            status = asyncio.run(_post(webhooks.check_url(self._settings, webhook.url), delivery, webhook.secret))
        except InputError as error:
            return None, str(error)
        except (httpx.HTTPError, OSError) as error:
            return None, f"No answer came: {type(error).__name__}."
        redirect = ", and a redirect is not followed" * (300 <= status < 400)
        return status, None if 200 <= status < 300 else f"The answer was {status}{redirect}."

    def _send(self, delivery: Delivery, webhook: Webhook) -> None:
        try:
            status, error = self._attempt(delivery, webhook)
            with self._database.write() as session:
                webhooks.record(session, self._settings, delivery, status, error)
        except SQLAlchemyError as failure:
            logger.warning("The database cannot be used just now: %s.", type(failure).__name__)
        except Exception:
            logger.exception("A delivery failed.")
        finally:
            del self._sending[webhook.id]
        # The webhook's next delivery need not wait for a sweep.
        with suppress(SQLAlchemyError, RuntimeError):
            self.start_due()

    def stop(self) -> None:
        self._threads.shutdown(wait=False)
