"""This sends webhooks, signed by the Standard Webhooks scheme. Every worker does so, beside running its fits."""

import asyncio
import logging
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime
from http import HTTPStatus

import httpx
from sqlalchemy.exc import SQLAlchemyError
from standardwebhooks.webhooks import Webhook as Signer

from ergocert.core.errors import InputError
from ergocert.store import logs, webhooks
from ergocert.store.database import Database, cause_of
from ergocert.store.proxies import proxy_for
from ergocert.store.settings import Settings
from ergocert.store.tables import Delivery, Webhook, now
from ergocert.store.webhooks import Outcome

_AT_ONCE, _FOR_ONE_TEAM = 8, 3
_ANSWER_SECONDS = 10

logger = logging.getLogger(__name__)


def _seconds_asked(retry_after: str) -> float:
    """Read a Retry-After header, which holds seconds or a date. One that cannot be read asks for no pause."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - now()).total_seconds())


def _outcome_of(response: httpx.Response) -> Outcome:
    """Turn a receiver's answer into the attempt's outcome. Only a 2xx status counts as delivered."""
    status = response.status_code
    if response.is_success:
        return Outcome(status)
    if status == HTTPStatus.GONE:
        return Outcome(status, "The answer was 410, so this webhook is disabled. To go on, make a new one.")
    redirect = ", and a redirect is not followed" * response.is_redirect
    return Outcome(
        status, f"The answer was {status}{redirect}.", _seconds_asked(response.headers.get("Retry-After", ""))
    )


def _types_of(error: BaseException) -> str:
    """Name an error by its type and the type of its first cause. Their messages may quote the URL, so are left out."""
    first = error
    while isinstance(cause := first.__cause__ or first.__context__, Exception):
        first = cause
    return ", from ".join(dict.fromkeys(type(one).__name__ for one in (error, first)))


async def _post(address: httpx.URL, delivery: Delivery, secret: str) -> Outcome:
    """Send one signed message. The answer's body is never read, and no redirect is followed."""
    sent_at = now()
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Signer(secret).sign(delivery.id, sent_at, delivery.payload),
    }
    async with (
        asyncio.timeout(_ANSWER_SECONDS),
        httpx.AsyncClient(timeout=None, transport=httpx.AsyncHTTPTransport(proxy=proxy_for(address))) as client,
        client.stream("POST", address, content=delivery.payload, headers=headers) as response,
    ):
        return _outcome_of(response)


class Sender:
    """This sends the deliveries that are due, in background threads.

    It sends one at a time for each webhook, and a few for each team, so that a slow receiver holds up no other.
    """

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._settings = database, settings
        self._threads, self._lock = ThreadPoolExecutor(_AT_ONCE), threading.Lock()
        self._sending: dict[str, str] = {}  # the team of each webhook
        # These libraries log each request's URL, and a webhook's URL often holds a secret.
        for name in ("httpx", "httpcore"):
            logging.getLogger(name).setLevel(logging.WARNING)

    def start_due(self) -> None:
        """Claim as many due deliveries as there is room for, and start sending them in the background."""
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

    def _attempt(self, delivery: Delivery, webhook: Webhook) -> Outcome:
        """Try a delivery once. Whatever goes wrong is an outcome, so that it counts towards giving up."""
        try:
            # The operator may have withdrawn its host since.
            return asyncio.run(_post(webhooks.check_url(self._settings, webhook.url), delivery, webhook.secret))
        except InputError as error:
            return Outcome(error=str(error))
        except (httpx.HTTPError, OSError) as error:
            return Outcome(error=f"No answer came: {_types_of(error)}.")
        except Exception as error:
            logger.exception("A delivery met an unexpected error.")
            return Outcome(error=f"It could not be sent: {_types_of(error)}. The worker's log has the trace.")

    def _send(self, delivery: Delivery, webhook: Webhook) -> None:
        """Attempt a claimed delivery, log and store its outcome, and then start any others that are due."""
        try:
            with logs.fields(team=webhook.team, webhook=webhook.id, delivery=delivery.id, attempt=delivery.attempts):
                outcome = self._attempt(delivery, webhook)
                if outcome.error:
                    logger.warning("A delivery failed. %s", outcome.error)
                else:
                    logger.info("A delivery was made.")
            with self._database.write() as session:
                webhooks.record(session, self._settings, delivery, outcome)
        except SQLAlchemyError as failure:
            logger.warning("The database cannot be used just now: %s.", cause_of(failure))
        except Exception:
            logger.exception("A delivery's outcome was not stored.")
        finally:
            del self._sending[webhook.id]
        # The webhook's next delivery need not wait for a sweep.
        with suppress(SQLAlchemyError, RuntimeError):
            self.start_due()

    def stop(self) -> None:
        """Start no more deliveries, and return without waiting for those under way."""
        self._threads.shutdown(wait=False)
