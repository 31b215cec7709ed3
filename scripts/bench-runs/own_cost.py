"""What kedge itself takes, apart from the engine."""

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
    for words in (["install"], ["drift", "check"], ["uninstall"]):
        print(f"A 50 MB state, {' '.join(words)}: {bench.own_peak_megabytes(bench.kedge, *words, 'app'):.0f} MB")
