"""Names what a script wants of Cloudify that kedge does not have."""

from __future__ import annotations

from typing import Callable, ClassVar, NoReturn

from .exceptions import UnsupportedError


def refuse_others(owner: str) -> Callable[[str], NoReturn]:
    """Makes the `__getattr__` of a module."""

    def refuse(name: str) -> NoReturn:
        raise UnsupportedError(f"{owner}.{name}")

    return refuse


class Partial:
    """An object that has more attributes in Cloudify."""

    _known_as: ClassVar[str]

    def __getattr__(self, name: str) -> NoReturn:
        raise UnsupportedError(f"{self._known_as}.{name}")
