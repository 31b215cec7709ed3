"""The secrets of kedge's home."""

from __future__ import annotations

from typing import Any, Dict, List

from cloudify._channel import Refused, call
from cloudify._unsupported import Partial, refuse_others
from cloudify.exceptions import UnsupportedError

from .exceptions import CloudifyClientError

_ERROR_CODES = {400: "bad_parameters_error", 404: "not_found_error", 409: "conflict_error"}

__getattr__ = refuse_others(__name__)


class Secret(Dict[str, Any]):
    """Its fields are both keys and attributes. One from a list has no `value`."""

    def __getattr__(self, name: str) -> Any:
        if name not in self and name != "value":
            raise UnsupportedError(f"Secret.{name}")
        return self.get(name)


class _Listing(List[Secret]):
    @property
    def items(self) -> list[Secret]:
        return self


class SecretsClient(Partial):
    _known_as = "get_rest_client().secrets"

    def get(self, key: str) -> Secret:
        return Secret(_ask({"get": key}))

    def create(
        self,
        key: str,
        value: object,
        update_if_exists: bool = False,
        is_hidden_value: bool | None = None,
        visibility: str | None = None,
        **others: object,
    ) -> Secret:
        _refuse("create", others)
        change = _change(key, value, is_hidden_value, visibility)
        return Secret(_ask({"create": {"change": change, "update_if_exists": bool(update_if_exists)}}))

    def update(
        self,
        key: str,
        value: object = None,
        visibility: str | None = None,
        is_hidden_value: bool | None = None,
        **others: object,
    ) -> Secret:
        _refuse("update", others)
        return Secret(_ask({"update": _change(key, value, is_hidden_value, visibility)}))

    def delete(self, key: str) -> None:
        _ask({"delete": key})

    def list(
        self, sort: str | None = None, is_descending: bool = False, key: str | None = None, **others: object
    ) -> _Listing:
        # There are no pages, and every field but the value is always there.
        _refuse("list", {name: value for name, value in others.items() if name not in ("_include", "_get_all_results")})
        found = _Listing(Secret(each) for each in _ask("list") if key in (None, each["key"]))
        if sort:
            found.sort(key=lambda secret: getattr(secret, sort), reverse=is_descending)
        return found


def _change(key: str, value: object, hidden: bool | None, visibility: str | None) -> dict[str, object]:
    return {"key": key, "value": value, "hidden": None if hidden is None else bool(hidden), "visibility": visibility}


def _refuse(method: str, arguments: dict[str, object]) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise UnsupportedError(f"get_rest_client().secrets.{method}({name}=...)")


def _ask(request: object) -> Any:
    try:
        return call("secrets", request)
    except Refused as refusal:
        status = refusal.status
        raise CloudifyClientError(str(refusal), status_code=status, error_code=_ERROR_CODES[status]) from None
