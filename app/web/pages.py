"""The routes of the two pages, and of their files."""

from importlib.resources import files

from fastapi import APIRouter, FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles

router = APIRouter(include_in_schema=False)

# A report that was fetched with a key opens as a blob, which inherits this policy and has its styles inline.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"
_HOME = files("ergocert.app.web").joinpath("index.html").read_text(encoding="utf-8")


@router.get("/")
async def home() -> HTMLResponse:
    return HTMLResponse(_HOME, headers={"Content-Security-Policy": _POLICY})


@router.get("/docs")
async def reference() -> HTMLResponse:
    return get_swagger_ui_html(
        openapi_url="openapi.json",
        title="Ergocert API",
        swagger_js_url="swagger/swagger-ui-bundle.js",
        swagger_css_url="swagger/swagger-ui.css",
        swagger_favicon_url="data:,",
        swagger_ui_parameters={"validatorUrl": None, "defaultModelsExpandDepth": 0},
    )


def install(app: FastAPI) -> None:
    app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("ergocert.app.web", "static")]))
    app.mount("/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
