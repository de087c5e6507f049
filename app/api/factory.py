"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware

from ergocert.app.analysis import routes as analysis
from ergocert.app.api.authentication import AuthenticationMiddleware, Authenticator
from ergocert.app.api.embedded import EmbeddedWorker
from ergocert.app.api.prefix import PrefixMiddleware
from ergocert.app.api.request_log import REQUEST_ID, RequestLogMiddleware
from ergocert.app.certificates import routes as certificates
from ergocert.app.datasets import routes as datasets
from ergocert.app.fits import routes as fits
from ergocert.app.fits.polls import Polls
from ergocert.app.health import routes as health
from ergocert.app.http import openapi, problems
from ergocert.app.http.dependencies import Resources
from ergocert.app.http.pool import Pool
from ergocert.app.monitors import routes as monitors
from ergocert.app.predictions import routes as predictions
from ergocert.app.refits import routes as refits
from ergocert.app.shares import routes as shares
from ergocert.app.signatures import routes as signatures
from ergocert.app.web import pages
from ergocert.app.webhooks import routes as webhooks
from ergocert.store import broker, schema, signing
from ergocert.store.settings import Settings


def create_app(settings: Settings) -> FastAPI:
    """With no broker, the service is embedded: it migrates its own database, and runs its own worker."""
    database = schema.open_database(settings)
    with database.write() as session:
        signing.start(session, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        with ExitStack() as stack:
            stack.enter_context(closing(database))
            pool = stack.enter_context(closing(Pool(settings)))
            celery = broker.connect(settings) if settings.broker_url else None
            if celery is None:
                stack.callback(EmbeddedWorker(settings).stop)
            app.state.resources = Resources(settings, database, pool, celery)
            yield

    app = FastAPI(
        title="Ergocert",
        summary="Sparse neural networks for time series, with risk certificates that hold for dependent rows.",
        version=version("ergocert"),
        lifespan=lifespan,
        responses=openapi.PROBLEMS,
        docs_url=None,
        redoc_url=None,
    )
    # Routes are tried in order, and most requests are polls.
    for routes in (
        health,
        fits,
        datasets,
        predictions,
        certificates,
        signatures,
        monitors,
        refits,
        webhooks,
        shares,
        analysis,
    ):
        app.include_router(routes.router)
    pages.install(app)
    app.state.authenticator, app.state.polls = Authenticator(database, settings), Polls(database)
    # The last one added is the outermost, so a dashboard can read refusals too.
    app.add_middleware(AuthenticationMiddleware, authenticator=app.state.authenticator)
    app.add_middleware(RequestLogMiddleware)
    app.add_middleware(PrefixMiddleware, root_path=settings.root_path)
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
