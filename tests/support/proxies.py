"""What companies put around a service: nginx, PgBouncer, and Redis with TLS. Each is the real program."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.composed import UNPRIVILEGED, program
from tests.support.running import Process, clean_environment, eventually, free_port

_NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
    server {{
        listen 127.0.0.1:{port};
        {location}
    }}
}}
"""
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={upstream}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
"""


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _serving(port, command, files=None, **owner):
    with tempfile.TemporaryDirectory(prefix="ergocert-proxy-") as name:
        folder = Path(name)
        for file, text in (files or {}).items():
            (folder / file).write_text(text)
        if owner:
            shutil.chown(folder, owner["user"])
        process = Process([program(command[0]), *command[1:]], clean_environment(), folder / "log", **owner)

        def is_up():
            assert process.popen.poll() is None, process.log.read_text()
            return _listens(port)

        try:
            eventually(is_up)
            yield port
        finally:
            process.kill()


def nginx(location):
    port = free_port()
    command = ["nginx", "-p", f".{os.sep}", "-c", "nginx.conf", "-e", "stderr"]
    return _serving(port, command, {"nginx.conf": _NGINX.format(port=port, location=location)})


def pgbouncer(upstream, user, password):
    port = free_port()
    files = {"pgbouncer.ini": _PGBOUNCER.format(port=port, upstream=upstream), "users": f'"{user}" "{password}"\n'}
    return _serving(port, ["pgbouncer", "pgbouncer.ini"], files, **UNPRIVILEGED)


def redis_with_tls(folder):
    """Its certificate, `redis.crt` in the folder, is signed by itself, and names 127.0.0.1 alone."""
    port, key, certificate = free_port(), str(folder / "redis.key"), str(folder / "redis.crt")
    made = ["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-subj", "/CN=test"]
    named = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl"), *made, *named], check=True, capture_output=True)
    tls = ["--tls-port", str(port), "--tls-key-file", key, "--tls-cert-file", certificate, "--tls-auth-clients", "no"]
    return _serving(port, ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--save", "", *tls])
