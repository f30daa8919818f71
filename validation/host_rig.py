"""What stands round a hosted survey, all on loopback: Caddy, PgBouncer, and a network that can go silent."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from validation.survey_rig import free_port

GUIDE = Path(__file__).parents[1] / "docs" / "guide" / "deploy.md"

# Its own certificates, which it neither installs nor checks with anybody, and no port but the site's.
_CADDY_OFFLINE = """
    admin off
    local_certs
    skip_install_trust
    ocsp_stapling off
    auto_https disable_redirects
    default_bind 127.0.0.1
"""
_PGBOUNCER = """
[databases]
* = host=127.0.0.1 port={upstream} user=choosery
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
"""


def program(name: str) -> str | None:
    # Debian keeps servers off an ordinary user's path.
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


@contextmanager
def _serving(command: list, port: int, log: Path, ready=lambda: True, **options) -> Iterator[None]:
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as process:
        try:
            deadline = time.monotonic() + 120
            while not (_accepts(port) and ready()):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{command[0]} did not start.\n{log.read_text()}")
                time.sleep(0.02)
            yield
        finally:
            process.kill()


def _accepts(port: int) -> bool:
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", port)) == 0


@dataclass(frozen=True)
class Proxy:
    url: str
    authority: Path
    """The certificate that signed its own."""
    log: Path


@contextmanager
def caddy(port: int, upstream: int) -> Iterator[Proxy]:
    """With the Caddyfile of the manual."""
    text = re.search(r"```text\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)[1]
    text = text.replace("{\n", "{" + _CADDY_OFFLINE, 1).replace("127.0.0.1:8000", f"127.0.0.1:{upstream}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        proxy = Proxy(
            f"https://127.0.0.1:{port}", folder / "caddy/pki/authorities/local/root.crt", folder / "log"
        )
        (folder / "Caddyfile").write_text(text.replace("survey.example.org", proxy.url))
        with _serving(
            [program("caddy"), "run", "--config", folder / "Caddyfile"],
            port,
            proxy.log,
            lambda: "certificate obtained" in proxy.log.read_text(),
            env=dict.fromkeys(["HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"], name),
        ):
            yield proxy


@contextmanager
def pgbouncer(database: str) -> Iterator[str]:
    """The database's address through a pooler in transaction mode, with fewer sessions than clients."""
    port = free_port()
    with tempfile.TemporaryDirectory() as name:
        settings = Path(name, "pgbouncer.ini")
        settings.write_text(_PGBOUNCER.format(port=port, upstream=urlsplit(database).port))
        # It refuses to run as root.
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        with _serving([program("pgbouncer"), *user, settings], port, Path(name, "log")):
            yield _at_port(database, port)


def _at_port(database: str, port: int) -> str:
    return database.replace(f":{urlsplit(database).port}/", f":{port}/")


class Link:
    """A relay to the database that can fall silent: connections stay open, and what they send is lost."""

    def __init__(self, database: str) -> None:
        self._door, self._upstream = socket.create_server(("127.0.0.1", 0)), urlsplit(database).port
        self.database = _at_port(database, self._door.getsockname()[1])
        self.silent = False
        self.reached = threading.Event()
        self._sockets = [self._door]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        for each in self._sockets:
            with suppress(OSError), each:
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                ends = self._door.accept()[0], socket.create_connection(("127.0.0.1", self._upstream))
                self._sockets += ends
                self.reached.set()
                for pair in ends, ends[::-1]:
                    threading.Thread(target=self._relay, args=pair, daemon=True).start()

    def _relay(self, source: socket.socket, sink: socket.socket) -> None:
        with suppress(OSError):
            while data := source.recv(65536):
                if not self.silent:
                    sink.sendall(data)
