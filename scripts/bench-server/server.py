"""A `kedge serve` on a home of its own, and clients of it."""

import json
import os
import subprocess
import time
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

LISTENING = "Listening on http://"


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    user, system = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


class Client:
    def __init__(self, address: str, token: str) -> None:
        self.connection = HTTPConnection(address, timeout=120)
        self.headers = {"Authorization": f"Bearer {token}"}

    def call(self, method: str, path: str, body: dict[str, str] | None = None) -> bytes:
        self.connection.request(method, f"/api/v3.1/{path}", json.dumps(body) if body else None, self.headers)
        reply = self.connection.getresponse()
        content = reply.read()
        if reply.status >= 300:
            raise SystemExit(f"{method} {path} gave {reply.status}: {content[:500]!r}")
        return content


class Server:
    def __init__(self, kedge: Path, folder: Path) -> None:
        self.kedge, self.folder = kedge, folder
        self.environment = {**os.environ, "KEDGE_HOME": str(folder / "home")}
        self.token = self.command("tokens", "create", "bench", "--role", "operator").strip()
        log = folder / "serve.log"
        with log.open("w") as stream:
            arguments = [str(kedge), "serve", "--listen", "127.0.0.1:0"]
            self.process = subprocess.Popen(arguments, env=self.environment, stderr=stream)
        while LISTENING not in (said := log.read_text()) or not said.endswith("\n"):
            if self.process.poll() is not None:
                raise SystemExit(said)
            time.sleep(0.02)
        self.address = said.partition(LISTENING)[2].split()[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def command(self, *arguments: str) -> str:
        return subprocess.check_output([str(self.kedge), "-q", *arguments], env=self.environment, text=True)

    def upload(self, name: str, blueprint: str) -> None:
        (self.folder / name).mkdir()
        (self.folder / name / "blueprint.yaml").write_text(blueprint)
        self.command("blueprints", "upload", str(self.folder / name))

    def client(self) -> Client:
        return Client(self.address, self.token)
