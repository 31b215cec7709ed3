"""What kedge itself takes, apart from the engine."""

import json
from statistics import median

from bench import HEADER, ON_ENGINE, WITH_ENGINE, Bench

LONG_VALUES = """
resource "terraform_data" "part" {
  count            = 50
  triggers_replace = "${count.index}${file("megabyte.txt")}"
}
"""
# Few resources, because an engine rewrites its whole state after each.
SHORT_VALUES = """
resource "terraform_data" "part" {
  count            = 26
  triggers_replace = tolist(jsondecode(file("objects.json")))
}
"""
CANARY = """
resource "local_file" "canary" {
  filename = "FOLDER/canary"
  content  = "here"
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
    for kind, module in (("long values", LONG_VALUES), ("short values", SHORT_VALUES)):
        own = bench.fresh()
        own.write("app/large/main.tf", module + CANARY.replace("FOLDER", str(own.folder)))
        own.write("app/large/megabyte.txt", "".join(f"{number:09} " for number in range(100_000)))
        own.write("app/large/objects.json", json.dumps([cloud_object(number) for number in range(850)]))
        node = "type: cloudify.nodes.terraform.Module, properties: {resource_config: {source: {location: large}}}"
        own.write("app/blueprint.yaml", f"{WITH_ENGINE}  large: {{{node}, relationships: [{ON_ENGINE}]}}\n")
        print(f"A state of {kind}:")
        measure_memory(own)


def measure_memory(bench: Bench) -> None:
    def measure(line: str, status: int = 0) -> None:
        peak = bench.own_peak_megabytes(bench.kedge, *line.split(), status=status)
        print(f"  {line}{', with drift' if status else ''}: {peak:.0f} MB", flush=True)

    measure("install app")
    bench.seconds("sh", "-c", '"$0" state pull -d app -n large > pulled.tfstate', bench.kedge)
    print(f"  (the state has {(bench.folder / 'pulled.tfstate').stat().st_size / 1e6:.0f} MB)")
    measure("drift check app")
    (bench.folder / "canary").unlink()
    measure("drift check app", status=2)
    measure("node-instances list -d app --json")
    measure("state push pulled.tfstate -d app -n large")
    measure("uninstall app")


def cloud_object(number: int) -> dict[str, object]:
    """45 attributes, most of them null or false, as a cloud provider's are."""
    kinds: list[object] = [f"value-{number:012}", None, False]
    return {f"attribute_{key}": kinds[key % 3] for key in range(45)}
