"""The dictionaries of a node's properties and of an instance's runtime properties."""

from __future__ import annotations

import json
import threading
import time
from contextlib import suppress
from typing import Any, Callable, Dict, Iterable

from ._channel import call
from .exceptions import NonRecoverableError

_MUTATORS = ("__setitem__", "__delitem__", "__ior__", "clear", "pop", "popitem", "setdefault", "update")
_SECONDS_BETWEEN_LOOKS = 0.25

_lock = threading.RLock()
_all: list[RuntimeProperties] = []


class _Guarded(Dict[Any, Any]):
    """A `dict` whose every change goes through `_change`."""

    def _change(self, change: Callable[[], Any], keys: Iterable[Any] | None) -> Any:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy is tied to nothing.
        return dict, (dict(self),)


def _guard(name: str) -> None:
    def method(self: _Guarded, /, *args: Any, **kwargs: Any) -> Any:
        keys = args[:1] if name in ("__setitem__", "__delitem__", "pop", "setdefault") else None
        return self._change(lambda: getattr(dict, name)(self, *args, **kwargs), keys)

    if hasattr(dict, name):
        setattr(_Guarded, name, method)


for _name in _MUTATORS:
    _guard(_name)


class ReadOnly(_Guarded):
    def __init__(self, entries: dict[str, Any], what: str) -> None:
        super().__init__(entries)
        self._what = what

    def _change(self, change: Callable[[], Any], keys: Iterable[Any] | None) -> Any:
        raise NonRecoverableError(f"{self._what} can only be read")


class RuntimeProperties(_Guarded):
    """A change to a key is stored at once. One inside a value cannot be seen, so it is looked for
    a few times a second, and when the script ends."""

    def __init__(self, instance_id: str) -> None:
        super().__init__()
        self._instance_id = instance_id
        #: Each value as kedge last had it from, or gave it to, this script, in JSON.
        self._stored: dict[Any, str] = {}
        #: Whether a key has been set or removed since `instance.update()`.
        self.dirty = False
        self.reload()
        if not _all:
            threading.Thread(target=_keep_storing, daemon=True).start()
        _all.append(self)

    def reload(self) -> None:
        with _lock:
            entries = call("runtime_properties", self._instance_id)
            stored = {key: json.dumps(value) for key, value in entries.items()}
            # The script may still hold a value that has not changed, and go on to change it.
            kept = {key: value for key, value in self.items() if _json_or_none(value) == stored.get(key, "")}
            dict.clear(self)
            dict.update(self, {**entries, **kept})
            self._stored, self.dirty = stored, False

    def replace(self, entries: dict[Any, Any]) -> None:
        def change(new: dict[Any, Any]) -> None:
            dict.clear(self)
            dict.update(self, new)

        self._change(lambda: change(dict(entries)), None)

    def store(self, keys: Iterable[Any] | None = None, *, strictly: bool = False) -> None:
        """Sends what has changed. A value that is not JSON may yet be replaced, so it is an error only `strictly`."""
        with _lock:
            keys = list({**self._stored, **self} if keys is None else keys)
            texts = {key: _json_or_none(self[key]) for key in keys if key in self}
            changed = {key: text for key, text in texts.items() if text and text != self._stored.get(key)}
            gone = [key for key in keys if key in self._stored and key not in texts]
            if changed or gone:
                before = {key: json.loads(self._stored[key]) for key in [*changed, *gone] if key in self._stored}
                after = {key: json.loads(text) for key, text in changed.items()}
                call("store", {"instance": self._instance_id, "before": before, "after": after})
                self._stored = {key: text for key, text in {**self._stored, **changed}.items() if key not in gone}
            unfit = [f"`{key}`" for key, text in texts.items() if text is None]
            if unfit and strictly:
                raise NonRecoverableError(f"a runtime property must be a JSON value, unlike {', '.join(unfit)}")

    def _change(self, change: Callable[[], Any], keys: Iterable[Any] | None) -> Any:
        with _lock:
            result = change()
            self.dirty = True
            self.store(keys)
            return result

    def _set_changed(self) -> None:
        """Private in Cloudify too, but scripts call it after a change inside a value."""
        self.dirty = True


def store_all(*, strictly: bool) -> None:
    for properties in _all:
        properties.store(strictly=strictly)


def _keep_storing() -> None:
    while True:
        time.sleep(_SECONDS_BETWEEN_LOOKS)
        for properties in _all:
            # The script may be in the middle of a change. An error that lasts comes up again at the end.
            with suppress(NonRecoverableError, RuntimeError):
                properties.store()


def _json_or_none(value: object) -> str | None:
    try:
        return json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return None
