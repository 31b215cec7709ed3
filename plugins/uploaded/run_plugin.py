"""Runs one operation of an uploaded plugin with Cloudify's own dispatcher.

Usage: run_plugin.py FOLDER

FOLDER has the dispatcher's `input.json`, in which kedge's own settings are under the key `kedge`.
"""

from __future__ import annotations

import copy
import json
import os
import signal
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import quote

INSTANCES = "/node-instances/"
# This is how long a create may go on after an interrupt, so that it can store the id of what it has made.
GRACE_SECONDS = 5
MANAGER_CONSTANTS = {"SHARED_RESOURCE_TYPE": "cloudify.nodes.SharedResource", "WORKFLOW_EXECUTION_TIMEOUT": 1800}


class ManagerModule(ModuleType):
    """A module of `cloudify_types`, which only a manager has. Plugins import it for a few of their operations."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*_: Any, **__: Any) -> None:
            message = f"`{self.__name__}.{name}` is a part of Cloudify's manager, and kedge does not have it"
            raise import_module("cloudify.exceptions").NonRecoverableError(message)

        return MANAGER_CONSTANTS.get(name, refuse)


class ManagerImporter:
    """Lets a plugin's other operations be imported, so that only a call into the manager fails."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader, is_package=True) if name.partition(".")[0] == "cloudify_types" else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return ManagerModule(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Such a module has no code."""


def write_durably(path: Path, text: str) -> None:
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("w") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.rename(path)


def outlast_kedge(folder: Path, instances: dict[str, Any], version: Any) -> None:
    """Lets the operation end if kedge dies, and leaves its runtime properties in files for the next kedge."""
    client: Any = import_module("cloudify.cluster").ClusterHTTPClient
    send = import_module("cloudify_rest_client.client").HTTPClient.do_request
    unreachable = import_module("requests").ConnectionError
    refusal = import_module("cloudify_rest_client.exceptions").CloudifyClientError
    final_error = import_module("cloudify.exceptions").NonRecoverableError

    def do_request(self: Any, method: Any, uri: str, *args: Any, **options: Any) -> Any:
        instance = uri[len(INSTANCES) :] if uri.startswith(INSTANCES) else None
        edit = options.get("data") if instance else None
        unsent = folder / f"{quote(uri, safe='')[-200:]}.unsent"
        if edit:
            write_durably(unsent, json.dumps([instance, edit]))
        try:
            reply = send(self, method, uri, *args, **options)
        except unreachable:
            if uri == "/events":
                return None
            # The AWS plugin asks for this before it tags what it has just made.
            if uri == "/version":
                return version
            if instance is None or instance not in instances:
                raise final_error("the kedge that started this operation has died") from None
            instances[instance].update(copy.deepcopy(edit or {}))
            return copy.deepcopy(instances[instance])
        except refusal:
            unsent.unlink(missing_ok=True)
            raise
        if instance:
            instances[instance] = copy.deepcopy(reply)
        if edit:
            unsent.unlink()
        return reply

    # The method that this replaces would try again for an hour.
    client.do_request = do_request


def mark_while_creating(folder: Path) -> None:
    """Keeps a file for as long as a resource may exist whose id is not stored."""
    handler = import_module("cloudify.dispatch").OperationHandler
    run, mark = handler._run_operation_func, folder / "unfinished"

    def run_marked(*args: Any) -> Any:
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.signal(signal.SIGINT, lambda *_: signal.alarm(GRACE_SECONDS))
        write_durably(mark, "")
        try:
            result = run(*args)
        except Exception:
            mark.unlink()
            raise
        mark.unlink()
        return result

    handler._run_operation_func = run_marked


def use_working_folder() -> None:
    """Cloudify's SDK looks for a deployment's folder only under /opt."""
    if find_spec("cloudify_common_sdk"):
        utilities: Any = import_module("cloudify_common_sdk.utils")
        utilities.get_deployment_dir = lambda *_, **__: os.environ["AGENT_WORK_DIR"]


def main() -> None:
    folder = Path(sys.argv[1])
    settings = json.loads((folder / "input.json").read_bytes())["kedge"]
    outlast_kedge(folder, settings["instances"], settings["version"])
    if settings["creates"]:
        mark_while_creating(folder)
    use_working_folder()
    importer: Any = ManagerImporter()
    sys.meta_path.append(importer)
    import_module("cloudify.dispatch").main()


if __name__ == "__main__":
    main()
