"""Times kedge against Cloudify's parser on one blueprint, and then kedge alone on larger ones.

    python scripts/bench-parser KEDGE_BINARY CLOUDIFY_PYTHON [--rounds N]

CLOUDIFY_PYTHON must have cloudify-common 7.0.5. `make bench` provides both. Every figure is a median.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from blueprints import modules, services
from measure import Seconds, check_kedge_plan, time_cloudify, time_kedge

COMPARED_SIZE = 1_000
SIZES = (1_000, 2_500, 5_000, 10_000)
KEDGE_RUNS = 7

Shape = Callable[[int], str]


def write(folder: Path, shape: Shape, nodes: int) -> Path:
    blueprint = folder / f"{shape.__name__}-{nodes}.yaml"
    blueprint.write_text(shape(nodes), encoding="utf-8")
    return blueprint


def compare(kedge: Path, python: Path, folder: Path, rounds: int) -> None:
    blueprint = write(folder, services, COMPARED_SIZE)
    our_runs: list[Seconds] = []
    their_runs: list[Seconds] = []
    # In turns, so that other work on the machine falls on both.
    for _ in range(rounds):
        our_runs += [time_kedge(kedge, blueprint)[0] for _ in range(KEDGE_RUNS)]
        check_kedge_plan(blueprint, COMPARED_SIZE)
        their_runs.append(time_cloudify(python, blueprint, COMPARED_SIZE))
    ours, theirs = Seconds.median_of(our_runs), Seconds.median_of(their_runs)
    print(f"| {COMPARED_SIZE:,} services | Wall | CPU |\n|---|--:|--:|")
    print(f"| Cloudify | {theirs.wall:.1f} s | {theirs.cpu:.1f} s |")
    print(f"| kedge | {milliseconds(ours)} |")
    print(f"| Ratio | {theirs.wall / ours.wall:,.0f} | {theirs.cpu / ours.cpu:,.0f} |", flush=True)


def scale(kedge: Path, folder: Path) -> None:
    print("\n| Blueprint | Nodes | Wall | CPU | Peak memory |\n|---|--:|--:|--:|--:|")
    for shape in (services, modules):
        for nodes in SIZES:
            blueprint = write(folder, shape, nodes)
            runs = [time_kedge(kedge, blueprint) for _ in range(KEDGE_RUNS)]
            check_kedge_plan(blueprint, nodes)
            taken = Seconds.median_of([seconds for seconds, _ in runs])
            peak = median(megabytes for _, megabytes in runs)
            print(f"| {shape.__name__} | {nodes:,} | {milliseconds(taken)} | {peak:.0f} MB |", flush=True)


def milliseconds(taken: Seconds) -> str:
    return f"{taken.wall * 1000:,.0f} ms | {taken.cpu * 1000:,.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kedge", type=Path)
    parser.add_argument("cloudify_python", type=Path)
    parser.add_argument("--rounds", type=int, default=3, help="runs of Cloudify's parser; 0 times kedge alone")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.rounds > 0:
            compare(options.kedge.absolute(), options.cloudify_python.absolute(), Path(folder), options.rounds)
        scale(options.kedge.absolute(), Path(folder))


if __name__ == "__main__":
    main()
