"""This writes logs as one JSON object to a line. They hold ids, and never users' data."""

import logging
import traceback
import warnings

import structlog
from structlog.contextvars import bound_contextvars as fields
from structlog.contextvars import get_contextvars as current
from structlog.typing import EventDict

from ergocert.store.settings import Settings

# `with fields(team=...)` adds to every line that is logged within, and `current()` gives what has been added.
__all__ = ["configure", "current", "fields"]


def _without_message(logger: object, level: str, line: EventDict) -> EventDict:
    """Keep only an exception's type and its places, since its message may quote a cell or a name."""
    line.pop("stack_info", None)
    if error := line.pop("exc_info", (None, None))[1]:
        frames = traceback.extract_tb(error.__traceback__)
        line.update(error=type(error).__name__, trace=[f"{at.filename}:{at.lineno} {at.name}" for at in frames])
    return line


def _with_process(logger: object, level: str, line: EventDict) -> EventDict:
    """Add the process's id to a log line."""
    return {**line, "pid": line["_record"].process}


def _formatter() -> logging.Formatter:
    """Make the formatter that turns each log record into a line of JSON."""
    return structlog.stdlib.ProcessorFormatter(
        processors=[
            structlog.processors.TimeStamper("iso", key="time"),
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            _with_process,
            structlog.contextvars.merge_contextvars,
            _without_message,
            structlog.processors.EventRenamer("message"),
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            structlog.processors.JSONRenderer(),
        ]
    )


def _show_warning(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
    """Log a Python warning's category and place, without its message, which may quote users' data."""
    logging.getLogger("py.warnings").warning("%s at %s:%d", category.__name__, filename, lineno)


def configure(settings: Settings) -> None:
    """Send this process's logs and warnings to stderr as JSON, and quieten the libraries that log too much."""
    handler = logging.StreamHandler()
    handler.setFormatter(_formatter())
    logging.basicConfig(level=settings.log_level.upper(), handlers=[handler], force=True)
    # Celery would log each wake, and the multipart parser the bytes that it dislikes.
    for name in ("alembic", "celery.app.trace", "celery.worker.strategy"):
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)
    logging.captureWarnings(True)  # or Celery would do it later, and undo the next line
    warnings.showwarning = _show_warning  # type: ignore[assignment]
