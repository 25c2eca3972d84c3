"""`mlflow models serve` on loopback, and a client for it. The serving tests use it too."""

import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pandas as pd
import psutil

HOST = "127.0.0.1"
START_SECONDS = 300


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process

    def connect(self) -> HTTPConnection:
        return HTTPConnection(HOST, self.port, timeout=120)

    def ask(self, body: Any, content_type: str = "application/json") -> tuple[int, Any]:
        with closing(self.connect()) as connection:
            return post(connection, body, content_type)

    def megabytes(self) -> float:
        return sum(member.memory_info().rss for member in self.members()) / 2**20

    def members(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]

    def answers(self) -> bool:
        with suppress(OSError), closing(self.connect()) as connection:
            connection.request("GET", "/ping")
            return connection.getresponse().status == 200
        return False


def post(
    connection: HTTPConnection, body: Any, content_type: str = "application/json"
) -> tuple[int, Any]:
    content = body if isinstance(body, str) else json.dumps(body)
    connection.request("POST", "/invocations", content.encode(), {"Content-Type": content_type})
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def payload(table: pd.DataFrame, **params: str) -> dict[str, Any]:
    body = {"dataframe_split": table.to_dict("split", index=False)}
    return body | ({"params": params} if params else {})


@contextmanager
def serving(
    model: str | Path,
    folder: Path,
    programs: Path = Path(sys.executable).parent,
    variables: Mapping[str, str] | None = None,
) -> Iterator[Server]:
    """Serve from `folder`, with the Python environment whose `bin` folder is `programs`."""
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]
    command = [programs / "mlflow", "models", "serve", "-m", model, "--env-manager", "local"]
    environment = {
        **os.environ,
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        **(variables or {}),
    }
    with TemporaryFile() as log:
        process = psutil.Popen(
            [*map(str, command), "--host", HOST, "--port", str(port)],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=subprocess.STDOUT,
        )
        server, deadline = Server(port, process), time.monotonic() + START_SECONDS
        try:
            while not server.answers():
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"The server did not start:\n{log.read().decode()}")
                time.sleep(0.1)
            yield server
        finally:
            for member in server.members() if process.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            process.wait()
