"""What a refused call raises."""

from __future__ import annotations

from cloudify._unsupported import refuse_others

__getattr__ = refuse_others(__name__)


class CloudifyClientError(Exception):
    def __init__(self, message: str, *, status_code: int = -1, error_code: str | None = None) -> None:
        super().__init__(message if status_code < 0 else f"{status_code}: {message}")
        self.status_code = status_code
        self.error_code = error_code
