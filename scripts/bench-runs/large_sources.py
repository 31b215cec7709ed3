"""What a large repository costs in a drift check, and what its versions cost in the database."""

import os
import random
import resource
from statistics import median

from bench import ON_ENGINE, WITH_ENGINE, Bench
from chains import NULL, VARIABLES

MODULES = 10
RELOADS = 20


def commit(bench: Bench) -> None:
    git = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -q -m files"
    bench.seconds("sh", "-c", git, within="repository")


def install(bench: Bench, files: int, bytes_each: int, modules: int) -> None:
    """The files hold random digits, and so compress to half their size."""
    chance, blueprint = random.Random(1), WITH_ENGINE
    for number in range(files):
        bench.write(f"repository/services/s{number // 100}/f{number}.txt", chance.randbytes(bytes_each // 2).hex())
    for number in range(modules):
        bench.write(f"repository/m{number}/main.tf", VARIABLES + NULL)
        source = f"source: {{location: 'git::file://{bench.folder}/repository'}}, source_path: m{number}"
        blueprint += f"  m{number}:\n    type: cloudify.nodes.terraform.Module\n    relationships: [{ON_ENGINE}]\n"
        blueprint += f"    properties: {{resource_config: {{{source}, variables: {{name: a, upstream: b}}}}}}\n"
    commit(bench)
    bench.write("app/blueprint.yaml", blueprint)
    bench.seconds(bench.kedge, "install", "app")


def check_cost(bench: Bench) -> tuple[float, float]:
    """Returns the CPU seconds and the megabytes written, of kedge and all that it starts."""
    os.sync()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    bench.seconds(bench.kedge, "drift", "check", "app")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return seconds, (after.ru_oublock - before.ru_oublock) * 512 / 1e6


def drift_check(bench: Bench) -> None:
    small, large = bench.fresh(), bench.fresh()
    install(small, 0, 0, MODULES)
    install(large, 20_000, 1_000, MODULES)
    costs = [(check_cost(small), check_cost(large)) for _ in range(bench.rounds)]
    for place, name in enumerate(["no other files", "20,000 other files"]):
        seconds, written = (median(own[place][part] for own in costs) for part in (0, 1))
        print(f"A drift check of {MODULES} Modules, with {name}: {seconds:.2f} s of CPU, {written:.1f} MB written")


def reloads(bench: Bench) -> None:
    def megabytes() -> float:
        return (bench.folder / "home/kedge.db").stat().st_size / 1e6

    install(bench, 400, 10_000, 1)
    installed = megabytes()
    for number in range(RELOADS):
        bench.write("repository/m0/notes.txt", f"version {number}")
        commit(bench)
        bench.seconds(bench.kedge, "executions", "start", "reload_terraform_template", "-d", "app")
    reloaded = megabytes()
    bench.seconds(bench.kedge, "uninstall", "app")
    print(f"The database: {installed:.1f} MB installed, {reloaded:.1f} MB after {RELOADS} reloads, {megabytes():.1f} MB uninstalled")
