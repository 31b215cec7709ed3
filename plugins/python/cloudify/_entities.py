"""Nodes, instances and relationships, as a script sees them."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, Callable, Dict

from ._channel import call
from ._properties import ReadOnly, RuntimeProperties
from ._unsupported import Partial
from .exceptions import NonRecoverableError

Properties = Dict[str, Any]


@lru_cache(maxsize=None)
def facts() -> dict[str, Any]:
    return dict(call("facts"))


@lru_cache(maxsize=None)
def instance_by_id(instance_id: str) -> Instance:
    """One object for each, however the script gets to it."""
    return Instance(call("instance", instance_id))


class Node(Partial):
    _known_as = "ctx.node"

    def __init__(self, known: dict[str, Any], instance_id: str) -> None:
        self.id: str = known["id"]
        self.name: str = known["name"]
        self.type: str = known["type"]
        self.type_hierarchy: list[str] = known["type_hierarchy"]
        self.number_of_instances: int = known["number_of_instances"]
        self._instance_id = instance_id
        self._properties: ReadOnly | None = None

    @property
    def properties(self) -> Properties:
        if self._properties is None:
            self._properties = ReadOnly(call("node_properties", self._instance_id), "a node's properties")
        return self._properties


class Instance(Partial):
    _known_as = "ctx.instance"

    def __init__(self, known: dict[str, Any]) -> None:
        self.id: str = known["id"]
        self.index: int = known["index"]
        self.node = Node(known["node"], self.id)
        self.relationships = [Relationship(each) for each in known["relationships"]]
        self._is_writable = self.id in (facts()["between"] or [facts()["own"]])
        self._properties: RuntimeProperties | None = None

    @property
    def host_ip(self) -> str:
        return str(call("host_ip", self.id))

    @property
    def runtime_properties(self) -> Properties:
        if not self._is_writable:
            return ReadOnly(call("runtime_properties", self.id), f"here, the runtime properties of `{self.id}`")
        return self._writable()

    @runtime_properties.setter
    def runtime_properties(self, entries: Properties) -> None:
        self._writable().replace(entries)

    def update(self, on_conflict: Callable[[Properties, Properties], Properties] | None = None) -> None:
        """Stores what has changed, and takes in what others have stored."""
        properties = self._writable()
        properties.store(strictly=True)
        own = dict(properties)
        properties.reload()
        if on_conflict is not None:
            properties.replace(on_conflict(own, dict(properties)))
            self.update()

    def refresh(self, force: bool = False) -> None:
        if not self._is_writable:
            return
        properties = self._writable()
        if properties.dirty and not force:
            raise NonRecoverableError("the runtime properties have changed: call `update()` before `refresh()`")
        if not force:
            properties.store()
        properties.reload()

    def _writable(self) -> RuntimeProperties:
        if not self._is_writable:
            raise NonRecoverableError(f"here, the runtime properties of `{self.id}` can only be read")
        if self._properties is None:
            self._properties = RuntimeProperties(self.id)
        return self._properties


class End(Partial):
    """The source or the target of a relationship."""

    def __init__(self, side: str, instance_id: str) -> None:
        self.__dict__["_known_as"] = side
        self.instance = instance_by_id(instance_id)
        self.node = self.instance.node


class Relationship(Partial):
    _known_as = "relationship"

    def __init__(self, known: dict[str, Any]) -> None:
        self.type: str = known["type"]
        self.type_hierarchy: list[str] = known["type_hierarchy"]
        self._target_id: str = known["target"]

    @property
    def target(self) -> End:
        return End("relationship.target", self._target_id)
