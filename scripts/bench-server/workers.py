"""What an operation on a worker costs the server, Temporal and the worker."""

import resource
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

from server import Server, cpu_seconds

OPERATIONS = 300
WORKERS = 3
PARALLELISM = 10
HEADER = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml]\nnode_templates:\n"
NODE = """
    type: cloudify.nodes.Root
    properties: {worker_tag: bench}
    interfaces: {cloudify.interfaces.lifecycle: {create: "#!/bin/sh\\ntrue\\n"}}
"""


def spare_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def wait_for_port(port: int) -> None:
    for _ in range(600):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.1)
    raise SystemExit("error: Temporal does not listen")


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(kedge: Path, temporal: Path, folder: Path) -> None:
    port = spare_port()
    setting = f"temporal: {{address: '127.0.0.1:{port}'}}\nparallelism: {PARALLELISM}\n"
    homes = [folder / "home", *(folder / f"worker{number}" for number in range(WORKERS))]
    for home in homes:
        home.mkdir()
        (home / "config.yaml").write_text(setting)
    with ExitStack() as stack:

        def start(*command: str | Path, **variables: str) -> subprocess.Popen[bytes]:
            environment = {"HOME": str(folder), "PATH": "/usr/bin:/bin", **variables}
            process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        options = ["--headless", "--ip", "127.0.0.1", "--port", str(port), "--db-filename", str(folder / "temporal.db")]
        processes = {"Temporal": [start(temporal, "server", "start-dev", *options)]}
        wait_for_port(port)
        server = stack.enter_context(Server(kedge, folder))
        processes |= {"the server": [server.process], "the workers": []}
        for home in homes[1:]:
            token = server.command("tokens", "create", home.name, "--role", "worker").strip()
            words = ["worker", "--server", f"http://{server.address}", "--tag", "bench"]
            processes["the workers"].append(start(kedge, *words, KEDGE_HOME=str(home), KEDGE_TOKEN=token))
        server.upload("app", HEADER + "".join(f"  n{number}:{NODE}" for number in range(OPERATIONS)))
        server.command("deployments", "create", "app", "-b", "app")

        def used() -> dict[str, float]:
            own = {name: sum(map(cpu_seconds, group)) for name, group in processes.items()}
            return own | {"the command": children_cpu_seconds()}

        before, began = used(), time.monotonic()
        server.command("executions", "start", "install", "-d", "app")
        print(f"{OPERATIONS} operations on {WORKERS} workers: {OPERATIONS / (time.monotonic() - began):.1f} a second")
        for name, seconds in used().items():
            print(f"CPU of {name}: {(seconds - before[name]) * 1000 / OPERATIONS:.0f} ms for each")
