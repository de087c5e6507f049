"""These routes serve the two pages and their files."""

from typing import Any

from fastapi import APIRouter, FastAPI, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

from ergocert.app.web import metrics
from ergocert.app.web.templates import render

router = APIRouter(include_in_schema=False)

# The parts of a report that the page shows have their sizes inline.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"
_HEADERS = {"Content-Security-Policy": _POLICY, "Cache-Control": "no-cache"}
_HOME, _REFERENCE = render("index.html", metrics=metrics.for_forms()), render("reference.html")


class _RevalidatedFiles(StaticFiles):
    """Serves files that a browser must check before reuse, so that it never mixes old scripts with new ones."""

    def file_response(self, *arguments: Any, **keywords: Any) -> Response:
        response = super().file_response(*arguments, **keywords)
        response.headers["Cache-Control"] = "no-cache"
        return response


@router.get("/")
async def home() -> HTMLResponse:
    """Serve the main page."""
    return HTMLResponse(_HOME, headers=_HEADERS)


@router.get("/docs")
async def reference() -> HTMLResponse:
    """Serve the page of the API's reference."""
    return HTMLResponse(_REFERENCE, headers=_HEADERS)


def install(app: FastAPI) -> None:
    """Add the two pages and their static files to the application."""
    app.include_router(router)
    app.mount("/static", _RevalidatedFiles(packages=[("ergocert.app.web", "static")]))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
