"""Three ways to run the same chains of modules. Each yields the seconds of an install, a check and an uninstall."""

import json
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from bench import ON_ENGINE, WITH_ENGINE, Bench

AT_ONCE = 4
FIRST = "start"


@dataclass(frozen=True)
class Work:
    """`module` has the variables `name` and `upstream`, and the output `id`."""

    module: str
    chains: list[list[str]]

    def links(self) -> Iterator[tuple[str | None, str]]:
        for chain in self.chains:
            yield from zip([None, *chain], chain, strict=False)


def script(bench: Bench, work: Work) -> Iterator[float]:
    def terraform(name: str, *words: str) -> None:
        bench.seconds("terraform", *words, "-input=false", within=name)

    def install(chain: list[str]) -> None:
        upstream = FIRST
        for name in chain:
            bench.write(f"{name}/terraform.tfvars.json", json.dumps({"name": name, "upstream": upstream}))
            terraform(name, "init")
            terraform(name, "apply", "-auto-approve")
            upstream = json.loads((bench.folder / name / "terraform.tfstate").read_text())["outputs"]["id"]["value"]

    def check(chain: list[str]) -> None:
        for name in chain:
            terraform(name, "plan", "-detailed-exitcode")

    def uninstall(chain: list[str]) -> None:
        for name in reversed(chain):
            terraform(name, "destroy", "-auto-approve")

    for _, name in work.links():
        bench.write(f"{name}/main.tf", work.module)
    for step in (install, check, uninstall):
        began = time.perf_counter()
        with ThreadPoolExecutor(AT_ONCE) as pool:
            list(pool.map(step, work.chains))
        yield time.perf_counter() - began


def terragrunt(bench: Bench, work: Work) -> Iterator[float]:
    for upstream, name in work.links():
        dependency = f'dependency "up" {{\n  config_path = "../{upstream}"\n}}\n' if upstream else ""
        value = "dependency.up.outputs.id" if upstream else f'"{FIRST}"'
        bench.write(f"units/{name}/terragrunt.hcl", f'{dependency}inputs = {{name = "{name}", upstream = {value}}}\n')
        bench.write(f"units/{name}/main.tf", work.module)
    run = ["run", "--all", "--non-interactive", f"--parallelism={AT_ONCE}", "--"]
    for words in (["apply"], ["plan", "-detailed-exitcode"], ["destroy"]):
        yield bench.seconds(bench.tools / "terragrunt/bin/terragrunt", *run, *words, within="units")


def kedge(bench: Bench, work: Work) -> Iterator[float]:
    blueprint = WITH_ENGINE
    for upstream, name in work.links():
        value = f"{{get_attribute: [{upstream}, outputs, id, value]}}" if upstream else FIRST
        after = f", {{type: cloudify.relationships.depends_on, target: {upstream}}}" if upstream else ""
        config = f"{{source: {{location: {name}}}, variables: {{name: {name}, upstream: {value}}}}}"
        blueprint += f"  {name}:\n    type: cloudify.nodes.terraform.Module\n"
        blueprint += f"    properties: {{resource_config: {config}}}\n    relationships: [{ON_ENGINE}{after}]\n"
        bench.write(f"app/{name}/main.tf", work.module)
    bench.write("app/blueprint.yaml", blueprint)
    bench.write("home/config.yaml", f"parallelism: {AT_ONCE}\n")
    for words in (["install"], ["drift", "check"], ["uninstall"]):
        yield bench.seconds(bench.kedge, *words, "app")


CONTENDERS: dict[str, Callable[[Bench, Work], Iterator[float]]] = {
    "Script": script,
    "Terragrunt": terragrunt,
    "kedge": kedge,
}
