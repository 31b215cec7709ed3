"""Small random edits to a blueprint, of the kinds that people make by mistake."""

import copy
import random
from collections.abc import Iterator
from typing import Any

from cases import MAIN, Files
from reference import yaml

Place = tuple[Any, Any]
VALUES: list[Any] = [None, "", "word", 0, 1, 3, -1, 1.5, True, False, [], {}, ["word"], {"key": "word"}]


def places(value: Any) -> Iterator[Place]:
    """Every container in `value`, with each of its keys or indexes."""
    keys = list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutated(files: Files, chance: random.Random) -> Files:
    name = chance.choice([MAIN, *(name for name in files if name.endswith(".yaml"))])
    try:
        document = yaml.safe_load(files[name])
    except yaml.YAMLError:
        return files
    everywhere = list(places(document))
    if not everywhere:
        return files
    container, key = chance.choice(everywhere)
    other, other_key = chance.choice(everywhere)
    match chance.choice(["delete", "delete", "replace", "replace", "borrow", "name", "rename", "add", "version"]):
        case "delete":
            del container[key]
        case "replace":
            container[key] = copy.deepcopy(chance.choice(VALUES))
        case "borrow":
            container[key] = copy.deepcopy(other[other_key])
        case "name":
            container[key] = other_key
        case "rename" if isinstance(container, dict):
            container[chance.choice([f"{key}x", str(other_key)])] = container.pop(key)
        case "add" if isinstance(container, dict):
            container[str(other_key)] = copy.deepcopy(other[other_key])
        case "add" | "rename":
            container.append(copy.deepcopy(container[key]))
        case _ if isinstance(document, dict):
            document["tosca_definitions_version"] = f"cloudify_dsl_1_{chance.randrange(6)}"
    return files | {name: dump(document)}


def dump(document: Any) -> str:
    return str(yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=110))
