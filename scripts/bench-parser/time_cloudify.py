"""Run by Cloudify's Python: plans the blueprint that is named, and prints what that took as JSON.

The clocks leave out Python's start and the imports, and the plan is not printed.
"""

import importlib
import json
import sys
import time
from typing import Any

# These ship no type information.
parser: Any = importlib.import_module("dsl_parser.parser")
tasks: Any = importlib.import_module("dsl_parser.tasks")

wall, cpu = time.perf_counter(), time.process_time()
plan = tasks.prepare_deployment_plan(parser.parse_from_path(sys.argv[1]))
print(json.dumps({"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu, "nodes": len(plan["nodes"])}))
