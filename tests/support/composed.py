"""The services of docker-compose.yml as plain processes, with a Postgres and a Redis of their own to break.

Commands, settings and health checks are read from the file. Only host names, ports and the home folder are replaced.
"""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg
import yaml

from tests.support.running import ERGOCERT, Process, Service, clean_environment, eventually, free_port, lacking
from tests.support.shared import ROOT

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
PASSWORD = "p@ss/wörd: 100%"

_DEBIANS_POSTGRES = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
_PATH = os.pathsep.join([str(Path(ERGOCERT).parent), *_DEBIANS_POSTGRES, os.environ["PATH"], "/usr/sbin"])
# Postgres and PgBouncer refuse to run as root.
UNPRIVILEGED = {"user": "nobody"} if os.geteuid() == 0 else {}


def program(name):
    return shutil.which(name, path=_PATH) or lacking(f"{name} is not installed")


class Postgres(ExitStack):
    """What the official image makes of POSTGRES_USER and POSTGRES_PASSWORD."""

    def __init__(self, user, password):
        super().__init__()
        initdb, self.port = program("initdb"), free_port()
        self.url = f"postgresql://{user}@127.0.0.1:{self.port}/{user}"
        self._owner = UNPRIVILEGED
        # pytest's folders are closed to other users.
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ergocert-postgres-")))
        (self._folder / "password").write_text(password)
        for path in (self._folder, self._folder / "password") if self._owner else ():
            shutil.chown(path, "nobody")
        options = ["--username", user, "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--encoding=UTF8"]
        subprocess.run([initdb, "data", *options], cwd=self._folder, check=True, capture_output=True, **self._owner)
        self.callback(self.crash)
        self.start()
        with psycopg.connect(self.url, dbname="postgres", password=password, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {user}")

    def start(self):
        command = [program("postgres"), "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self._process = Process(command, clean_environment(), self._folder / "postgres.log", **self._owner)
        ready = [program("pg_isready"), "--quiet", "--dbname", self.url]
        eventually(lambda: subprocess.run(ready, check=False).returncode == 0)

    def _signal_all(self, number):
        """Its children leave its process group."""
        os.kill(server := self._process.popen.pid, number)
        for child in subprocess.check_output([program("pgrep"), "-P", str(server)]).split():
            with suppress(ProcessLookupError):
                os.kill(int(child), number)

    def freeze(self):
        self._signal_all(signal.SIGSTOP)

    def thaw(self):
        self._signal_all(signal.SIGCONT)

    def crash(self):
        """With no checkpoint, so that the next start has to recover."""
        self._process.popen.send_signal(signal.SIGQUIT)
        self._process.popen.wait()


class Composed(Service):
    def __init__(self, folder, **dot_env):
        """`dot_env` stands for the ERGOCERT_* lines of .env."""
        program("redis-server")
        self._dot_env, self._here, self._workers = dot_env, {}, []
        listed = self._environment_of("postgres")
        self.postgres, self.redis_port = Postgres(listed["POSTGRES_USER"], listed["POSTGRES_PASSWORD"]), free_port()
        quoted = quote(PASSWORD, safe="")
        super().__init__(folder, database_url=self.postgres.url.replace("@", f":{quoted}@"))
        self.enter_context(self.postgres)
        self._here = {"5432": self.postgres.port, "6379": self.redis_port, "8000": self.port}
        self._here |= {"@postgres": "@127.0.0.1", "//redis": "//127.0.0.1", "/home/ergocert": folder}

    def _localised(self, text):
        text = re.sub(r"\$\{POSTGRES_PASSWORD:\?.*\}", PASSWORD, text)
        return re.sub("|".join(self._here), lambda found: str(self._here[found[0]]), text) if self._here else text

    def _environment_of(self, name):
        listed = SERVICES[name].get("environment", {})
        inherited = clean_environment()
        if "build" in SERVICES[name]:
            image = dict(pair.split("=") for line in re.findall("^ENV (.*)", DOCKERFILE, re.M) for pair in line.split())
            listed, inherited = image | listed, clean_environment(**self._dot_env)
        return inherited | {key: self._localised(value) for key, value in listed.items()}

    def _command(self, words):
        return [program(words[0]), *map(self._localised, words[1:])]

    def run(self, name, *words):
        """As `docker compose exec` would. With no words, the service's own command."""
        command, environment = self._command(words or SERVICES[name]["command"]), self._environment_of(name)
        return subprocess.run(command, env=environment, cwd=self.folder, capture_output=True, text=True, check=False)

    def is_healthy(self, name):
        return self.run(name, *SERVICES[name]["healthcheck"]["test"][1:]).returncode == 0

    def up(self, name, *more):
        command = [*self._command(SERVICES[name]["command"]), *more]
        process = Process(command, self._environment_of(name), self.folder / f"{name}.log")
        self.callback(process.kill)
        return process

    def start_redis(self):
        self.redis = self.up("redis", "--bind", "127.0.0.1")
        eventually(lambda: self.is_healthy("redis"))

    def serve(self):
        self.api = self.up("api")
        self.wait_until_up()

    def workers(self, at_least=1):
        """Those that are alive, after starting any that are lacking."""
        self._workers = [worker for worker in self._workers if worker.popen.poll() is None]
        self._workers += [self.up("worker") for _ in range(at_least - len(self._workers))]
        return self._workers
