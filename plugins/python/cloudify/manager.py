"""What stands in for a Cloudify manager."""

from __future__ import annotations

from ._entities import facts
from ._unsupported import Partial, refuse_others
from .exceptions import UnsupportedError

__getattr__ = refuse_others(__name__)


class _RestClient(Partial):
    _known_as = "get_rest_client()"

    def __init__(self) -> None:
        # That package imports this one.
        from cloudify_rest_client.secrets import SecretsClient

        self.secrets = SecretsClient()


def get_rest_client(tenant: str | None = None, api_token: str | None = None) -> _RestClient:
    if api_token is not None:
        raise UnsupportedError("get_rest_client(api_token=...)")
    if tenant not in (None, facts()["tenant_name"]):
        raise UnsupportedError(f"get_rest_client(tenant={tenant!r})")
    return _RestClient()
