"""What kedge itself takes, apart from the engine."""

import json
from statistics import median

from bench import HEADER, ON_ENGINE, WITH_ENGINE, Bench

LARGE_MODULE = """
resource "terraform_data" "part" {
  count            = 50
  triggers_replace = "${count.index}${file("megabyte.txt")}"
}
"""


def write_nodes(bench: Bench, count: int) -> None:
    """Each depends on its parent in a binary tree."""
    nodes = ["  n0: {type: cloudify.nodes.Root}"]
    for number in range(1, count):
        parent = f"{{type: cloudify.relationships.depends_on, target: n{(number - 1) // 2}}}"
        nodes.append(f"  n{number}: {{type: cloudify.nodes.Root, relationships: [{parent}]}}")
    bench.write("app/blueprint.yaml", HEADER + "imports: [cloudify/types/types.yaml]\nnode_templates:\n" + "\n".join(nodes))


def starting(bench: Bench) -> None:
    write_nodes(bench, 3)
    for number in range(20):
        bench.seconds(bench.kedge, "install", "app", "-b", f"b{number}", "-d", f"d{number}")
    own = median(bench.seconds(bench.kedge, "deployments", "list") for _ in range(bench.rounds * 10))
    theirs = median(bench.seconds(bench.tools / "cloudify/bin/cfy", "--help") for _ in range(bench.rounds))
    print(f"Listing 20 deployments: {own * 1000:.1f} ms. cfy --help: {theirs * 1000:.0f} ms, {theirs / own:.0f}x")


def many_nodes(bench: Bench) -> None:
    def install(count: int) -> float:
        cold = bench.fresh()
        write_nodes(cold, count)
        return cold.seconds(cold.kedge, "install", "app")

    few, many = (median(install(count) for _ in range(bench.rounds)) for count in (1_000, 10_000))
    print(f"Installing 1,000 nodes: {few:.2f} s. 10,000: {many:.2f} s, {many / few:.1f}x")


def large_state(bench: Bench) -> None:
    bench.write("app/large/main.tf", LARGE_MODULE)
    bench.write("app/large/megabyte.txt", "".join(f"{number:09} " for number in range(100_000)))
    node = "type: cloudify.nodes.terraform.Module, properties: {resource_config: {source: {location: large}}}"
    bench.write("app/blueprint.yaml", f"{WITH_ENGINE}  large: {{{node}, relationships: [{ON_ENGINE}]}}\n")

    def measure(kind: str, *words: str) -> None:
        print(f"A 50 MB state of {kind}, {' '.join(words)}: {bench.own_peak_megabytes(bench.kedge, *words):.0f} MB")

    for words in (["install"], ["drift", "check"], ["uninstall"]):
        measure("long values", *words, "app")
    # An engine rewrites its state after every resource, so it is not asked to make this one.
    bench.write("wide.tfstate", wide_state())
    bench.seconds(bench.kedge, "blueprints", "upload", "app", "-b", "wide")
    bench.seconds(bench.kedge, "deployments", "create", "wide", "-b", "wide")
    measure("short values", "state", "push", "wide.tfstate", "-d", "wide", "-n", "large")
    measure("short values", "node-instances", "list", "-d", "wide", "--json")


def wide_state() -> str:
    """22,000 instances of 45 attributes, most of them null or false, as a cloud provider's are."""

    def instance(number: int) -> dict[str, object]:
        kinds: list[object] = [f"value-{number:012}", None, False]
        return {"index_key": number, "attributes": {f"attribute_number_{key}": kinds[key % 3] for key in range(45)}}

    def resource(number: int) -> dict[str, object]:
        return {"mode": "managed", "type": "thing", "name": f"r{number}", "instances": list(map(instance, range(100)))}

    state = {"version": 4, "serial": 1, "lineage": "wide", "resources": list(map(resource, range(220)))}
    return json.dumps(state, indent=2)
