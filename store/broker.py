"""The broker. A message only wakes a worker, so a lost or repeated one does no harm."""

import logging
from typing import Any

from celery import Celery
from kombu.exceptions import OperationalError
from redis import RedisError

from ergocert.store.settings import Settings

WAKE_TASK = "ergocert.wake"

_TIMEOUT_SECONDS = 2

logger = logging.getLogger(__name__)


def connect(settings: Settings) -> Celery:
    celery = Celery("ergocert", broker=settings.broker_url)
    celery.conf.update(task_default_queue=settings.queue, task_ignore_result=True)
    return celery


def queue_for(settings: Settings, device: str | None) -> str:
    """Every worker listens on the common queue, and on that of its kind of device."""
    return f"{settings.queue}.{device}" if device else settings.queue


def wake(celery: Celery, queue: str) -> bool:
    """False if the broker cannot be reached. One waiting message is enough: its task runs all that is queued."""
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
