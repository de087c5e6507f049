"""This module builds the FastAPI application from the routes and the middleware."""

from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.middleware.cors import CORSMiddleware

from ergocert.app.analysis import routes as analysis
from ergocert.app.api.authentication import AuthenticationMiddleware, Authenticator
from ergocert.app.api.embedded import EmbeddedWorker
from ergocert.app.api.lapses import LapseWatch
from ergocert.app.api.pacing import PacingMiddleware
from ergocert.app.api.prefix import PrefixMiddleware
from ergocert.app.api.request_log import REQUEST_ID, RequestLogMiddleware
from ergocert.app.certificates import routes as certificates
from ergocert.app.datasets import routes as datasets
from ergocert.app.fits import routes as fits
from ergocert.app.fits.operations import views_of as fit_views
from ergocert.app.health import routes as health
from ergocert.app.health.probes import Probes
from ergocert.app.http import openapi, problems, processes
from ergocert.app.http.batching import Batcher
from ergocert.app.http.dependencies import Shared
from ergocert.app.http.polls import Polls
from ergocert.app.http.pool import Pool
from ergocert.app.http.queries import refuse_dropped_parameters
from ergocert.app.http.turns import Turns
from ergocert.app.jobs import routes as jobs
from ergocert.app.jobs.operations import views_of as job_views
from ergocert.app.monitors import routes as monitors
from ergocert.app.plots import routes as plots
from ergocert.app.predictions import routes as predictions
from ergocert.app.previews import routes as previews
from ergocert.app.refits import routes as refits
from ergocert.app.shares import routes as shares
from ergocert.app.signatures import routes as signatures
from ergocert.app.teams import routes as teams
from ergocert.app.web import pages
from ergocert.app.web.refusals import RefusalPageMiddleware
from ergocert.app.webhooks import routes as webhooks
from ergocert.store import broker, schema, signing
from ergocert.store.settings import Settings
from ergocert.store.tables import CertificateJob, StoredFit

_QUICK_PROCESSES, _MOST_QUICK_REQUESTS = 1, 1000  # for each team
# The API has 15 database connections. These threads leave some of them for key checks, polls and probes.
_THREADS, _THREADS_FOR_ONE_TEAM = 8, 2
_WAKE_SECONDS = 3


def _wakes(settings: Settings) -> Batcher[bool]:
    """Make the batcher that wakes workers. It has a thread of its own, so a broker that hangs holds up no other."""
    celery = broker.connect(settings)
    return Batcher(lambda queues: {one: broker.wake(celery, one) for one in set(queues)}, _WAKE_SECONDS, TimeoutError)


def create_app(settings: Settings) -> FastAPI:
    """Build the application. With no broker it is embedded: it migrates its database, and runs its own worker."""
    database = schema.open_database(settings)
    with database.write() as session:
        signing.start(session, settings)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        """Start the pools, and the embedded worker or the watch on leases. Stop them when the server ends."""
        with ExitStack() as stack:
            stack.enter_context(closing(database))
            processes.start_fork_server(__name__)
            pool = Pool(settings, settings.request_processes, settings.max_heavy_requests)
            quick_pool = Pool(settings, _QUICK_PROCESSES, _MOST_QUICK_REQUESTS)
            for each in (pool, quick_pool):
                stack.callback(each.close)
            threads = Turns(_THREADS, _THREADS_FOR_ONE_TEAM, _MOST_QUICK_REQUESTS, settings.max_request_seconds)
            wakes = _wakes(settings) if settings.broker_url else None
            stack.callback((LapseWatch(database, settings) if wakes else EmbeddedWorker(settings)).stop)
            app.state.shared = Shared(settings, database, wakes, pool, quick_pool, threads)
            yield

    app = FastAPI(
        title="Ergocert",
        summary="Sparse neural networks for time series, with risk certificates that hold for dependent rows.",
        version=version("ergocert"),
        lifespan=lifespan,
        dependencies=[Depends(refuse_dropped_parameters)],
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
        jobs,
        signatures,
        monitors,
        refits,
        webhooks,
        shares,
        analysis,
        previews,
        plots,
        teams,
    ):
        app.include_router(routes.router)
    pages.install(app)
    app.state.authenticator, app.state.probes = Authenticator(database, settings), Probes(database)
    app.state.polls = Polls(database, StoredFit, fit_views)
    app.state.job_polls = Polls(database, CertificateJob, job_views)
    # The last one added is the outermost, so a dashboard can read refusals too.
    app.add_middleware(AuthenticationMiddleware, authenticator=app.state.authenticator)
    app.add_middleware(RequestLogMiddleware)
    app.add_middleware(RefusalPageMiddleware)
    app.add_middleware(PacingMiddleware)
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
