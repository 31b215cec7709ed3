"""Times kedge's runs beside a plain script and Terragrunt, and then kedge's own share of the work.

    python scripts/bench-runs KEDGE_BINARY TOOLS_FOLDER [--rounds N] [PART...]

It needs Linux, and the tools that `make bench` installs.
"""

import argparse
import tempfile
from pathlib import Path

import chains
import large_sources
import own_cost
from bench import Bench

PARTS = {
    "chains": chains.compare_null,
    "aws": chains.compare_aws,
    "aws-endpoints": chains.compare_aws_with_endpoints,
    "repository": large_sources.drift_check,
    "reloads": large_sources.reloads,
    "start": own_cost.starting,
    "nodes": own_cost.many_nodes,
    "state": own_cost.large_state,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kedge", type=Path)
    parser.add_argument("tools", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_intermixed_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[part](Bench(options.kedge.absolute(), options.tools.absolute(), Path(folder), options.rounds))
        print(flush=True)


if __name__ == "__main__":
    main()
