"""A worker process: under Celery where there is a broker, and polling where there is none."""

import logging
import os
import sys

from ergocert.core.backends.choice import choose_device
from ergocert.core.errors import SetupError
from ergocert.store.database import Database
from ergocert.store.schema import require_current
from ergocert.store.settings import load_settings
from ergocert.worker.polling import run_polling


def main(arguments: list[str]) -> None:
    settings = load_settings()
    choose_device(settings.compute)
    database = Database(settings)
    require_current(database)
    if settings.broker_url is None:
        logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
        run_polling(database, settings, until_stdin_closes="--embedded" in arguments)
        return

    from ergocert.worker.celery_app import app

    database.close()
    quiet = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
    app.worker_main(["worker", "--loglevel=INFO", f"--hostname=ergocert-{os.getpid()}@%h", *quiet, *arguments])


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except SetupError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(os.EX_CONFIG)
