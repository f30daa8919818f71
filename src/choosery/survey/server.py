"""Running the survey on uvicorn."""

import json
import os
import socket
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import uvicorn
from fastapi import FastAPI

from choosery.errors import InputError
from choosery.survey import worker
from choosery.survey.app import settled

MOST_WORKERS = 64
_MOST_CONNECTIONS = 10_000
# A proxy must be the one to close an idle connection, or it may send an answer down one that is closing.
# Caddy keeps them for 2 minutes, and Google's load balancers for 10.
_KEEP_ALIVE_SECONDS = 620


@dataclass(frozen=True)
class Listener:
    host: str
    port: int
    url: str
    """Where people reach the survey, without a closing slash."""

    @classmethod
    def checked(cls, host: str, port: int, url: str | None) -> Self:
        """Refuse a port that is taken before any long work, and pick a free one for port 0."""
        if url and (urlsplit(url).scheme not in ("http", "https") or urlsplit(url).query):
            raise InputError(f'--url is "{url}". Give an address such as https://example.org/trains.')
        with _listening(host, port) as trial:
            port = trial.getsockname()[1]
        local = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        return cls(host, port, (url or local).rstrip("/"))


def run(app: FastAPI, listener: Listener, announce: Callable[[], None]) -> None:
    """Serve until Ctrl-C. Connections are taken from the moment of the announcement."""
    server = uvicorn.Server(uvicorn.Config(settled(app, listener.url), **_options(listener)))
    with _listening(listener.host, listener.port) as door:
        announce()
        server.run([door])


def run_workers(study: Path, database: str | None, listener: Listener, workers: int) -> None:
    """Serve with several processes, from a database in which the design is stored already."""
    os.environ[worker.SURVEY] = json.dumps([str(study), database, listener.url])
    uvicorn.run(f"{worker.__name__}:worker_app", factory=True, workers=workers, **_options(listener))


def _listening(host: str, port: int) -> socket.socket:
    try:
        door = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = str(error).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Give another --port.") from None
    door.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return door


def _options(listener: Listener) -> dict:
    return {
        "host": listener.host,
        "port": listener.port,
        # These three would log people's addresses, or bring them in from a proxy.
        "access_log": False,
        "proxy_headers": False,
        "ws": "none",
        "log_level": "warning",
        "server_header": False,
        "limit_concurrency": _MOST_CONNECTIONS,
        "timeout_keep_alive": _KEEP_ALIVE_SECONDS,
        "timeout_graceful_shutdown": 1,
    }
