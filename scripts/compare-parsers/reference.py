"""Cloudify's answer for a blueprint, in the form that `kedge blueprints inspect --json` prints."""

import contextlib
import importlib
import json
from collections import Counter
from pathlib import Path
from typing import Any

from cases import INPUTS, MAIN

# These ship no type information.
tasks: Any = importlib.import_module("dsl_parser.tasks")
yaml: Any = importlib.import_module("yaml")

Json = dict[str, Any]
SETTINGS = ("max_retries", "retry_interval", "timeout", "timeout_recoverable")
SCRIPT_KEYS = ("script_path", "script_source")


def plan_of(folder: Path) -> Json:
    """Raises whatever Cloudify's parser raises."""
    given = folder / INPUTS
    inputs = yaml.safe_load(given.read_text(encoding="utf-8")) if given.exists() else None
    with contextlib.chdir(folder):
        parsed = tasks.parse_dsl(str(folder / MAIN), str(folder))
    plan = tasks.prepare_deployment_plan(parsed, get_secret_method=lambda _: None, inputs=inputs)
    answer: Json = json.loads(json.dumps(convert(plan), default=str))
    return answer


def convert(plan: Json) -> Json:
    instances = plan["node_instances"]
    copies = {(group["name"], group["id"]) for one in instances for group in one.get("scaling_groups", [])}
    group_counts = Counter(name for name, _ in copies)
    settings = plan["deployment_settings"] or {}
    return {
        "description": plan["description"],
        "inputs": plan["inputs"],
        "nodes": [node(one, instances) for one in plan["nodes"]],
        "outputs": {name: pick(one, "value", "description") for name, one in plan["outputs"].items()},
        "capabilities": {name: pick(one, "value", "description") for name, one in plan["capabilities"].items()},
        "workflows": {name: workflow(one) for name, one in plan["workflows"].items()},
        "groups": {name: {"members": sorted(one["members"])} for name, one in plan["groups"].items()},
        "scaling_groups": {
            name: {
                "members": sorted(one["members"]),
                "properties": counts(one["properties"]),
                "instance_count": group_counts[name],
            }
            for name, one in plan["scaling_groups"].items()
        },
        "labels": plan["labels"],
        "blueprint_labels": plan["blueprint_labels"],
        "resource_tags": plan["resource_tags"],
        "deployment_settings": pick(settings, "display_name", "id_template")
        | {
            "default_groups": settings.get("default_groups") or [],
            "default_schedules": settings.get("default_schedules") or {},
        },
    }


def pick(record: Json, *keys: str) -> Json:
    return {key: record.get(key) for key in keys}


def counts(properties: Json) -> Json:
    return pick(properties, "min_instances", "max_instances", "default_instances")


def node(template: Json, instances: list[Json]) -> Json:
    own = [one for one in instances if one["node_id"] == template["id"]]
    links = Counter((link["type"], link["target_name"]) for one in own for link in one["relationships"])
    return pick(template, "id", "type", "type_hierarchy", "properties") | {
        "operations": operations(template, ""),
        "relationships": [
            pick(link, "type", "type_hierarchy", "target_id", "properties")
            | {
                "source_operations": operations(link, "source_"),
                "target_operations": operations(link, "target_"),
                "instance_count": links[link["type"], link["target_id"]],
            }
            for link in template["relationships"]
        ],
        "capabilities": {"scalable": {"properties": counts(template["capabilities"]["scalable"]["properties"])}},
        "instance_count": len(own),
    }


def operations(owner: Json, side: str) -> Json:
    found = {}
    for interface, declared in owner[f"{side}interfaces"].items():
        for name, written in declared.items():
            operation = owner[f"{side}operations"][f"{interface}.{name}"]
            if operation["operation"]:
                inputs = dict(operation["inputs"])
                is_script = written["implementation"] != function_of(operation)
                implementation = take_script(inputs) if is_script else function_of(operation)
                found[f"{interface}.{name}"] = {"implementation": implementation, "inputs": inputs} | pick(
                    operation, *SETTINGS
                )
    return found


def function_of(operation: Json) -> str:
    return f"{operation['plugin']}.{operation['operation']}"


def take_script(inputs: Json) -> str:
    """Cloudify turns a script into an input of its script plugin. This takes it out again."""
    script = inputs.pop(next(key for key in SCRIPT_KEYS if key in inputs))
    return str(script["default"] if isinstance(script, dict) else script).rpartition("--")[2]


def workflow(declared: Json) -> Json:
    parameters = dict(declared["parameters"])
    is_script = declared["operation"].startswith("script_runner.") and any(key in parameters for key in SCRIPT_KEYS)
    return {
        "mapping": take_script(parameters) if is_script else function_of(declared),
        "parameters": {
            name: pick(one, "type", "item_type", "default", "description")
            | {"required": one.get("required") is not False, "constraints": one.get("constraints") or []}
            for name, one in parameters.items()
        },
        "is_cascading": bool(declared["is_cascading"]),
        "availability_rules": declared["availability_rules"],
    }
