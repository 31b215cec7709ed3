"""Runs kedge and Cloudify's parser on the same blueprints, and prints how often they agree.

    python scripts/compare-parsers KEDGE_BINARY [--seed N] [--count N] [--show N]

The Python must be 3.11 or later and have cloudify-common 7.0.5. Two answers agree if both are
refusals, or both are the same plan. Any exception from Cloudify counts as a refusal.
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from cases import INPUTS, MAIN, Files, read_cases, write_files
from generate import Generator
from mutate import mutated
from reference import Json, plan_of

CASES = Path(__file__).resolve().parents[2] / "tests/conformance/cases"
# kedge has its own copies of what these name, and Cloudify's parser alone has none.
NEEDS_A_MANAGER = ("cloudify/types/", "plugin:", "://")
AGREED = ("same plan", "both refuse")


def kedge_answer(binary: Path, folder: Path) -> Json | str:
    """The plan, or why there is none."""
    inputs = ["-i", INPUTS] if (folder / INPUTS).exists() else []
    command = [str(binary), "blueprints", "inspect", MAIN, *inputs, "--json", "--show-secrets"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"kedge crashed: {done.stderr}")
    if done.returncode == 1:
        return " ".join(done.stderr.split())
    plan: Json = json.loads(done.stdout)
    for group in [*plan["groups"].values(), *plan["scaling_groups"].values()]:
        group["members"].sort()
    return plan


def differences(want: Any, got: Any, path: str) -> Iterator[str]:
    if isinstance(want, dict) and isinstance(got, dict) and want.keys() == got.keys():
        for key in want:
            yield from differences(want[key], got[key], f"{path}.{key}")
    elif isinstance(want, list) and isinstance(got, list) and len(want) == len(got):
        for index, pair in enumerate(zip(want, got, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif want != got or (type(want) is not type(got) and not path.endswith(("timeout", "retry_interval"))):
        yield f"{path}: Cloudify {json.dumps(want)[:100]}, kedge {json.dumps(got)[:100]}"


def compare(binary: Path, files: Files) -> tuple[str, str]:
    """The kind of outcome, and its details."""
    with tempfile.TemporaryDirectory() as name:
        write_files(files, Path(name))
        got = kedge_answer(binary, Path(name))
        try:
            want = plan_of(Path(name))
        except Exception as error:  # noqa: BLE001 - Cloudify refuses with exceptions of any type
            if isinstance(got, str):
                return "both refuse", ""
            return "only Cloudify refuses", f"{type(error).__name__}: {' '.join(str(error).split())}"
    if isinstance(got, str):
        return "only kedge refuses", got
    for plan in (want, got):
        plan["nodes"] = {node["id"]: node for node in plan["nodes"]}
    difference = next(differences(want, got, "plan"), None)
    return ("same plan", "") if difference is None else ("plans differ", difference)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("binary", metavar="KEDGE_BINARY", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=200, help="blueprints in each of the three sets")
    parser.add_argument("--show", type=int, default=0, help="print the files of this many differences")
    args = parser.parse_args()
    os.environ["TZ"] = "UTC"
    time.tzset()

    cases = [files for files in read_cases(CASES) if not any(x in "".join(files.values()) for x in NEEDS_A_MANAGER)]
    sets: dict[str, Callable[[random.Random], Files]] = {
        "generated": lambda chance: Generator(chance).blueprint(),
        "generated, then mutated": lambda chance: mutated(Generator(chance).blueprint(), chance),
        "conformance cases, mutated": lambda chance: mutated(chance.choice(cases), chance),
    }
    shown = 0
    with tempfile.TemporaryDirectory() as home:
        os.environ["KEDGE_HOME"] = home
        for title, make in sets.items():
            outcomes: Counter[str] = Counter()
            for number in range(args.count):
                files = make(random.Random(f"{args.seed} {title} {number}"))
                kind, details = compare(args.binary.resolve(), files)
                outcomes[kind] += 1
                if kind not in AGREED:
                    print(f"  {number}: {kind}: {details[:260]}")
                    if (shown := shown + 1) <= args.show:
                        print("".join(f"---- {name}\n{text}" for name, text in files.items()))
            agreed = sum(outcomes[kind] for kind in AGREED)
            print(f"{title}: {agreed} of {args.count} agree ({agreed / args.count:.1%}); {dict(outcomes)}", flush=True)


if __name__ == "__main__":
    main()
