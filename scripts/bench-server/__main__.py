"""Times the server's lists with 1,000 installed deployments, for one client and then for 50.
Then measures it idle, and with workers.

    python scripts/bench-server KEDGE_BINARY TEMPORAL_BINARY [--seconds N]

It needs Linux, and fails if any request does.
"""

import argparse
import random
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

import idle
import workers
from server import Client, Server

DEPLOYMENTS = 1_000
CLIENTS = 50
BLUEPRINT = """
tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml]
node_templates:
  network: {type: cloudify.nodes.Network}
  database: {type: cloudify.nodes.Database, relationships: [{type: cloudify.relationships.depends_on, target: network}]}
  web: {type: cloudify.nodes.WebServer, relationships: [{type: cloudify.relationships.depends_on, target: database}]}
"""
READS = {
    "A page of 50 deployments": "deployments?_size=50&_offset={offset}",
    "All 1,000 deployments": "deployments",
    "The latest 50 executions": "executions?_size=50&_sort=-created_at",
    "A deployment's instances": "node-instances?deployment_id=d{number}",
}
WRITE = "Starting a workflow"

Timings = dict[str, list[float]]


def install(client: Client, number: int) -> None:
    client.call("PUT", f"deployments/d{number}", {"blueprint_id": "app"})
    client.call("POST", "executions", {"deployment_id": f"d{number}", "workflow_id": "install"})


def work(client: Client, own: int, until: float) -> Timings:
    """Asks without a pause. No two clients start runs on the same deployment."""
    chance = random.Random(own)
    timings: Timings = defaultdict(list)
    mine = range(own, DEPLOYMENTS, CLIENTS)
    while time.monotonic() < until:
        number = mine[len(timings[WRITE]) % len(mine)]
        for name in chance.sample([*READS, WRITE], len(READS) + 1):
            began = time.monotonic()
            if name == WRITE:
                client.call("POST", "executions", {"deployment_id": f"d{number}", "workflow_id": "pull"})
            else:
                client.call("GET", READS[name].format(number=number, offset=chance.randrange(DEPLOYMENTS - 50)))
            timings[name].append(time.monotonic() - began)
    return timings


def measure(server: Server, clients: int, seconds: float) -> None:
    until = time.monotonic() + seconds
    with ThreadPoolExecutor(clients) as pool:
        results = list(pool.map(lambda own: work(server.client(), own, until), range(clients)))
    for name in [*READS, WRITE]:
        taken = [seconds * 1000 for timings in results for seconds in timings[name]]
        cuts = quantiles(taken, n=100, method="inclusive")
        print(f"| {clients} | {name} | {len(taken):,} | {cuts[49]:,.0f} ms | {cuts[94]:,.0f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kedge", type=Path)
    parser.add_argument("temporal", type=Path)
    parser.add_argument("--seconds", type=float, default=30, help="of each measurement")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(options.kedge.absolute(), Path(folder)) as server:
        server.upload("app", BLUEPRINT)
        client = server.client()
        for number in range(DEPLOYMENTS):
            install(client, number)
        print("| Clients | Request | Count | Median | 95th percentile |\n|--:|---|--:|--:|--:|")
        for clients in (1, CLIENTS):
            measure(server, clients, options.seconds)
        failed = server.client().call("GET", "executions?status=failed")
        if b'"total":0' not in failed:
            raise SystemExit(f"a run has failed: {failed[:500]!r}")
        print("\nNo request and no run has failed.")
        idle.measure(server, DEPLOYMENTS, options.seconds)
    with tempfile.TemporaryDirectory() as folder:
        workers.measure(options.kedge.absolute(), options.temporal.absolute(), Path(folder))


if __name__ == "__main__":
    main()
