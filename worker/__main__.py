"""This starts a worker process, which runs under Celery where there is a broker, and polls where there is none."""

import argparse
import sys

from ergocert.core.errors import SetupError
from ergocert.store import logs, platforms, signing
from ergocert.store.database import Database
from ergocert.store.schema import require_current
from ergocert.store.settings import load_settings
from ergocert.store.workers import BAD_SETUP_STATUS
from ergocert.worker.gpu_health import starting_device
from ergocert.worker.sweeper import Sweeper


def main() -> None:
    """Check the setup, then run a worker until it is told to stop."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--embedded", action="store_true")
    parser.add_argument("--concurrency", type=int, default=1)
    arguments, settings = parser.parse_args(), load_settings()
    platforms.require_posix()
    platforms.lower_priority()
    platforms.collect_less_often()
    logs.configure(settings)
    database = Database(settings)
    require_current(database)
    with database.write() as session:
        signing.start(session, settings)
    sweeper = Sweeper(database, settings, starting_device(settings))
    if settings.broker_url is None:
        from ergocert.worker.polling import run_polling

        run_polling(database, settings, sweeper, until_stdin_closes=arguments.embedded)
    else:
        from ergocert.worker.celery_app import run_celery

        run_celery(sweeper, arguments.concurrency)


if __name__ == "__main__":
    try:
        main()
    except SetupError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_SETUP_STATUS)
