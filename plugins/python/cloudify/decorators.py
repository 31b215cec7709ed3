"""`operation`, which only marks a function, as in Cloudify."""

from __future__ import annotations

from typing import Any, Callable

from ._unsupported import refuse_others

__getattr__ = refuse_others(__name__)


def operation(func: Callable[..., Any] | None = None, **_marks: object) -> Callable[..., Any]:
    return operation if func is None else func
