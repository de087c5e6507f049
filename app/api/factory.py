"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from ergocert.app.analysis import routes as analysis
from ergocert.app.api.authentication import Gate, Guard
from ergocert.app.api.embedded import EmbeddedWorker
from ergocert.app.api.request_log import REQUEST_ID, Observer
from ergocert.app.certificates import routes as certificates
from ergocert.app.datasets import routes as datasets
from ergocert.app.fits import polls
from ergocert.app.fits import routes as fits
from ergocert.app.fits.waiting import Waiting
from ergocert.app.health import routes as health
from ergocert.app.http import openapi, problems
from ergocert.app.http.batching import Batcher
from ergocert.app.http.dependencies import Resources
from ergocert.app.http.pool import Pool
from ergocert.app.shares import routes as reports
from ergocert.app.web import pages
from ergocert.store import broker, schema
from ergocert.store.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """With no broker, the service is embedded: it migrates its own database, and runs its own worker."""
    database = schema.open_database(settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Resources]]:
        with ExitStack() as stack:
            stack.enter_context(closing(database))
            pool = stack.enter_context(closing(Pool(settings)))
            celery = broker.connect(settings) if settings.broker_url else None
            if celery is None:
                stack.callback(EmbeddedWorker(settings).stop)
            views = Batcher(database, polls.views_among)
            yield {"resources": Resources(settings, database, pool, views, Waiting(database), celery)}

    app = FastAPI(
        title="Ergocert",
        summary="Sparse neural networks for time series, with risk certificates that hold for dependent rows.",
        version=version("ergocert"),
        lifespan=lifespan,
        responses=openapi.PROBLEMS,
        docs_url=None,
        redoc_url=None,
    )
    app.router.routes.append(polls.PlainPoll())
    for routes in (health, datasets, fits, certificates, reports, analysis):
        app.include_router(routes.router)
    pages.install(app)
    app.state.gate = Gate(database, settings)
    # The last one added is the outermost, so a dashboard can read refusals too.
    app.add_middleware(Guard, gate=app.state.gate)
    app.add_middleware(Observer)
    app.add_middleware(
        CORSMiddleware,
        allow_origins=settings.origins,
        allow_methods=["GET", "POST", "DELETE"],
        allow_headers=["Authorization", "Idempotency-Key", REQUEST_ID],
        expose_headers=["Content-Disposition", "Location", "Retry-After", REQUEST_ID],
    )
    problems.install(app)
    openapi.install(app)
    return app
