"""The `ctx` object."""

from __future__ import annotations

import base64
import logging
import os
from typing import Any

from . import _properties
from ._channel import Refused, call, text
from ._entities import End, Instance, Node, facts, instance_by_id
from ._unsupported import Partial, refuse_others
from .exceptions import HttpException, NonRecoverableError

NODE_INSTANCE = "node-instance"
RELATIONSHIP_INSTANCE = "relationship-instance"

__getattr__ = refuse_others(__name__)


class _Blueprint(Partial):
    _known_as = "ctx.blueprint"

    def __init__(self, known: dict[str, Any]) -> None:
        self.id: str = known["id"]


class _Deployment(Partial):
    _known_as = "ctx.deployment"

    def __init__(self, known: dict[str, Any]) -> None:
        self.id: str = known["id"]
        self.display_name: str = known["display_name"]
        self.creator: str = known["creator"]


class _Operation(Partial):
    _known_as = "ctx.operation"

    def __init__(self, known: dict[str, Any]) -> None:
        self.name: str = known["name"]
        self.retry_number: int = known["retry_number"]
        self.max_retries: int = known["max_retries"]
        self.relationship: str | None = known["relationship"]

    def retry(self, message: object = None, retry_after: float | None = None) -> None:
        """Asks for another try once the script has ended."""
        call("retry", _retry(message, retry_after))


class _Events(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        levels = [(logging.ERROR, "error"), (logging.WARNING, "warning"), (logging.INFO, "info")]
        level = next((name for least, name in levels if record.levelno >= least), "debug")
        try:
            call("log", {"level": level, "message": text(self.format(record))})
        except Exception:  # noqa: BLE001
            self.handleError(record)


class CloudifyContext(Partial):
    _known_as = "ctx"

    def __init__(self) -> None:
        known = facts()
        self.type: str = known["type"]
        self.workflow_id: str = known["workflow_id"]
        self.execution_id: str = known["execution_id"]
        self.tenant_name: str = known["tenant_name"]
        self.blueprint = _Blueprint(known["blueprint"])
        self.deployment = _Deployment(known["deployment"])
        self.operation = _Operation(known["operation"])
        self.logger = logging.getLogger("ctx")
        self.logger.setLevel(logging.DEBUG)
        self.logger.propagate = False
        self.logger.handlers = [_Events()]

    @property
    def instance(self) -> Instance:
        if self.type != NODE_INSTANCE:
            raise NonRecoverableError("a relationship's operation has `ctx.source` and `ctx.target`, but no node")
        return instance_by_id(facts()["own"])

    @property
    def node(self) -> Node:
        return self.instance.node

    @property
    def source(self) -> End:
        return self._end("ctx.source", 0)

    @property
    def target(self) -> End:
        return self._end("ctx.target", 1)

    def returns(self, value: object) -> None:
        call("end", {"returns": value})

    def abort_operation(self, message: object = None) -> None:
        """Fails the operation, with no retry, once the script has ended."""
        call("end", {"abort": text(message)})

    def retry_operation(self, message: object = None, retry_after: float | None = None) -> None:
        call("end", {"retry": _retry(message, retry_after)})

    def get_resource(self, resource_path: str) -> bytes:
        return _read(resource_path, None)

    def get_resource_and_render(self, resource_path: str, template_variables: dict[str, Any] | None = None) -> bytes:
        return _read(resource_path, template_variables or {})

    def download_resource(self, resource_path: str, target_path: str | None = None) -> str:
        return _download(resource_path, None, target_path)

    def download_resource_and_render(
        self, resource_path: str, target_path: str | None = None, template_variables: dict[str, Any] | None = None
    ) -> str:
        return _download(resource_path, template_variables or {}, target_path)

    def _end(self, name: str, place: int) -> End:
        if self.type != RELATIONSHIP_INSTANCE:
            raise NonRecoverableError(f"only a relationship's operation has `{name}`")
        return End(name, facts()["between"][place])


def _retry(message: object, seconds: float | None) -> dict[str, Any]:
    return {"message": text(message), "seconds": None if seconds is None else float(seconds)}


def _read(path: str, variables: dict[str, Any] | None) -> bytes:
    return base64.b64decode(_ask_about(path, "read", _resource(path, variables)))


def _download(path: str, variables: dict[str, Any] | None, target: str | None) -> str:
    to = os.path.abspath(target) if target else None
    return _ask_about(path, "download", {"resource": _resource(path, variables), "to": to})


def _resource(path: str, variables: dict[str, Any] | None) -> dict[str, Any]:
    if variables is not None:
        # A template reads the runtime properties from kedge.
        _properties.store_all(strictly=False)
    return {"path": os.fspath(path), "variables": variables}


def _ask_about(path: str, name: str, arguments: object) -> str:
    try:
        return str(call(name, arguments))
    except Refused as refusal:
        raise HttpException(path, refusal.status, str(refusal)) from None
