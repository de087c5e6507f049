"""The paths that can be read with no key. Every other path, and every other method, needs one."""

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

_PATTERNS = [compile_path(path)[0] for path in OPEN_PATHS]


def is_open(method: str, path: str) -> bool:
    """`path` is without any proxy's prefix. With a slash at its end, it is only redirected."""
    path = path.rstrip("/") or "/"
    return method in ("GET", "HEAD") and any(pattern.match(path) for pattern in _PATTERNS)
