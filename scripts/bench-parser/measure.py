"""Times one run of either parser, and checks that it found every node."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median


@dataclass(frozen=True)
class Seconds:
    wall: float
    cpu: float

    @staticmethod
    def median_of(runs: list["Seconds"]) -> "Seconds":
        return Seconds(median(run.wall for run in runs), median(run.cpu for run in runs))


def time_cloudify(python: Path, blueprint: Path, nodes: int) -> Seconds:
    command: list[str | Path] = [python, "-Wignore", Path(__file__).with_name("time_cloudify.py"), blueprint]
    answer = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    expect_nodes("Cloudify", answer["nodes"], nodes)
    return Seconds(answer["wall"], answer["cpu"])


def time_kedge(kedge: Path, blueprint: Path) -> tuple[Seconds, float]:
    """The whole process, and its peak memory in megabytes. The plan is written to a file."""
    command: list[str | Path] = [kedge, "blueprints", "inspect", blueprint, "--json"]
    environment = os.environ | {"KEDGE_HOME": str(blueprint.with_name("home"))}
    with plan_file(blueprint).open("wb") as plan:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=plan, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"error: kedge refused {blueprint.name}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Seconds(wall, usage.ru_utime + usage.ru_stime), peak_bytes / 1e6


def check_kedge_plan(blueprint: Path, nodes: int) -> None:
    """Reads the plan in another process: Linux counts a parent's peak memory in that of its later children."""
    count = "import json, sys; print(len(json.load(sys.stdin)['nodes']))"
    with plan_file(blueprint).open("rb") as plan:
        found = subprocess.run([sys.executable, "-c", count], stdin=plan, check=True, stdout=subprocess.PIPE)
    expect_nodes("kedge", int(found.stdout), nodes)


def plan_file(blueprint: Path) -> Path:
    return blueprint.with_suffix(".json")


def expect_nodes(parser: str, found: int, written: int) -> None:
    if found != written:
        sys.exit(f"error: {parser} found {found} nodes in a blueprint of {written}")
