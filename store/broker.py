"""This talks to the Celery broker. A message only wakes a worker, so a lost or repeated one does no harm."""

import logging
import os
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from ergocert.core.errors import SetupError
from ergocert.store.settings import Settings

WAKE_TASK = "ergocert.wake"

_TIMEOUT_SECONDS = 2

logger = logging.getLogger(__name__)


def _verifying(url: str) -> str:
    """Make a rediss:// URL check the server's certificate by default, which kombu does not do unless it is told to."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    options = {"ssl_cert_reqs": "required"} | dict(parse_qsl(parts.query))
    # kombu takes CERT_NONE as well as none, and redis-py only the second. kombu reads any other word as none.
    options["ssl_cert_reqs"] = options["ssl_cert_reqs"].lower().removeprefix("cert_")
    if options["ssl_cert_reqs"] not in ("required", "optional", "none"):
        raise SetupError("In ERGOCERT_BROKER_URL, ssl_cert_reqs must be required, optional or none.")
    return parts._replace(query=urlencode(options)).geturl()


def _urls(settings: Settings) -> list[str]:
    """List the broker's URLs, which the setting parts with semicolons, each set to verify TLS by default."""
    return [_verifying(url) for url in (settings.broker_url or "").split(";")]


def connect(settings: Settings) -> Celery:
    """Make the Celery app for the broker, after removing any CELERY_* variables from this process's environment."""
    # They would override our settings, and on a host that runs another Celery app, they are meant for that one.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    celery = Celery("ergocert", broker=";".join(_urls(settings)))
    celery.config_from_object({"task_default_queue": settings.queue, "task_ignore_result": True})
    return celery


def redis_client(settings: Settings, seconds: float) -> Redis | None:
    """Make a Redis client for the broker, with a timeout of `seconds`, or return None if it is not a plain Redis.

    The client tries a lost connection once more, and at once.
    """
    if (parts := urlsplit(_urls(settings)[0])).scheme not in ("redis", "rediss"):
        return None
    tls = [(name, value) for name, value in parse_qsl(parts.query) if name.startswith("ssl_")]
    url = parts._replace(query=urlencode(tls)).geturl()
    return Redis.from_url(url, socket_connect_timeout=seconds, socket_timeout=seconds, retry=Retry(NoBackoff(), 1))


def queue_for(settings: Settings, device: str | None) -> str:
    """Name the queue for a kind of device, or the common queue for None. Each worker listens on that and its own."""
    return f"{settings.queue}.{device}" if device else settings.queue


def wake(celery: Celery, queue: str) -> bool:
    """Send a message that wakes a worker on a queue, and return False if the broker cannot be reached.

    Nothing is sent if a message is already waiting, since one task runs all the fits that are queued.
    """
    quick = {"socket_connect_timeout": _TIMEOUT_SECONDS, "socket_timeout": _TIMEOUT_SECONDS, "max_retries": 0}
    try:
        with celery.connection_for_write(transport_options=quick) as connection:
            channel: Any = connection.default_channel
            if not channel.queue_declare(queue, durable=True, auto_delete=False).message_count:
                celery.send_task(WAKE_TASK, queue=queue, connection=connection, retry=False)
    except (OperationalError, RedisError):
        logger.warning("The broker cannot be reached, so queued fits wait until it is back.")
        return False
    return True
