"""This module lists the requests that need no key, and those that a read-only key may make besides GET and HEAD.

A route that is not listed here needs a key, and a full one unless its method is GET or HEAD.
"""

from starlette.routing import compile_path

OPEN_PATHS = (
    "/",
    "/docs",
    "/healthz",
    "/metrics",
    "/openapi.json",
    "/readyz",
    "/shared/{token}",
    "/static/{file:path}",
    "/swagger/{file:path}",
    "/v1/signing-keys",
)

# These take a POST only because their question needs a body. They store nothing.
QUESTION_PATHS = (
    "/v1/certificates/{certificate_id}/interval",
    "/v1/dependence",
    "/v1/fits/{fit_id}/forecast",
    "/v1/fits/{fit_id}/predict",
    "/v1/oracle-bounds",
    "/v1/plots",
)

_PATTERNS = [compile_path(path)[0] for path in OPEN_PATHS]
_QUESTIONS = [compile_path(path)[0] for path in QUESTION_PATHS]


def is_open(method: str, path: str) -> bool:
    """Say whether a request needs no key. `path` is without any proxy's prefix.

    A slash at the path's end is ignored, since such a request is only redirected.
    """
    path = path.rstrip("/") or "/"
    return method in ("GET", "HEAD") and any(pattern.match(path) for pattern in _PATTERNS)


def only_reads(method: str, path: str) -> bool:
    """Say whether a request changes nothing, so that a read-only key may make it."""
    is_question = method == "POST" and any(pattern.match(path.rstrip("/")) for pattern in _QUESTIONS)
    return is_question or method in ("GET", "HEAD")
