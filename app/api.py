"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI

from ergocert.app import openapi, problems
from ergocert.app.embedded import EmbeddedWorker
from ergocert.app.pool import Pool
from ergocert.app.routes import analysis, certificates, datasets, fits, health
from ergocert.app.service import Resources
from ergocert.app.waiting import Waiting
from ergocert.store import broker, schema
from ergocert.store.database import Database
from ergocert.store.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """With no broker, the service is embedded: it migrates its own database, and runs its own worker."""
    database = Database(settings)
    (schema.require_current if settings.broker_url else schema.migrate)(database)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[dict[str, Resources]]:
        with ExitStack() as stack:
            stack.enter_context(closing(database))
            pool = stack.enter_context(closing(Pool(settings)))
            celery = broker.connect(settings) if settings.broker_url else None
            if celery is None:
                stack.callback(EmbeddedWorker(settings).stop)
            yield {"resources": Resources(settings, database, pool, Waiting(database), celery)}

    app = FastAPI(
        title="Ergocert",
        summary="Sparse neural networks for time series, with risk certificates that hold for dependent rows.",
        version=version("ergocert"),
        lifespan=lifespan,
        responses=openapi.PROBLEMS,
        redoc_url=None,
    )
    for routes in (health, datasets, fits, certificates, analysis):
        app.include_router(routes.router)
    problems.install(app)
    openapi.install(app)
    return app
