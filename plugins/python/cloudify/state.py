"""The context and the inputs of the running operation."""

from __future__ import annotations

from typing import Any, Dict

from ._channel import call
from ._unsupported import refuse_others
from .context import CloudifyContext

__getattr__ = refuse_others(__name__)


class _NoSuchInput(KeyError, AttributeError):
    """Cloudify raises the first, and `copy` and `hasattr` expect the second."""


class CtxParameters(Dict[str, Any]):
    """The inputs, by key or as attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise _NoSuchInput(name)
        return self[name]


ctx = CloudifyContext()
ctx_parameters = CtxParameters(call("parameters"))
