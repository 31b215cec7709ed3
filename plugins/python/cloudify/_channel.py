"""Calls to the kedge that runs this script. The other end is `src/plugin/script/context`."""

from __future__ import annotations

import json
import os
import socket
from typing import Any

from .exceptions import NonRecoverableError

# Read now, since a script may change its environment.
_PATH, _, _TOKEN = os.environ.get("CTX_SOCKET_URL", "").partition("://")[2].rpartition("#")


class Refused(NonRecoverableError):
    """kedge has answered with an error. `status` is what Cloudify's REST API would give."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.status = {"not_found": 404, "busy": 409}.get(kind, 400)


def call(name: str, arguments: object = None) -> Any:
    try:
        message = json.dumps({"token": _TOKEN, "call": {name: arguments}}, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise NonRecoverableError(f"only JSON values can be passed to kedge: {error}") from None
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(None)
            connection.connect(_PATH)
            connection.sendall(message.encode())
            connection.shutdown(socket.SHUT_WR)
            with connection.makefile("rb") as stream:
                reply = json.load(stream)
    except (OSError, ValueError):
        raise NonRecoverableError("the operation is over, or its kedge has died") from None
    if "error" in reply:
        raise Refused(**reply["error"])
    return reply["value"]


def text(message: object) -> str:
    """Any message as valid Unicode, which a file's name, for one, need not be."""
    return "" if message is None else str(message).encode(errors="backslashreplace").decode()
