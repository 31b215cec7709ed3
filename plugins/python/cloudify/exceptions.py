"""The exceptions by which a script says whether to try again."""

from __future__ import annotations

from typing import NoReturn


class NonRecoverableError(Exception):
    """Fails the operation with no retry."""

    def __init__(self, *args: object, causes: list[object] | None = None) -> None:
        super().__init__(*args)
        self.causes = causes or []


class RecoverableError(Exception):
    """Fails this try. With `retry_after`, it asks for the next after that many seconds."""

    def __init__(
        self, message: object = "", retry_after: float | None = None, causes: list[object] | None = None
    ) -> None:
        super().__init__("" if message is None else message)
        self.retry_after = retry_after
        self.causes = causes or []


class OperationRetry(RecoverableError):
    """Asks for another try."""


class HttpException(NonRecoverableError):
    """A resource could not be had."""

    def __init__(self, url: str, code: int, message: str, causes: list[object] | None = None) -> None:
        super().__init__(message, causes=causes)
        self.url = url
        self.code = code
        self.message = message


class UnsupportedError(NonRecoverableError, AttributeError):
    """kedge's own. As an `AttributeError`, it lets `hasattr` and a `getattr` with a default work."""

    def __init__(self, what: str) -> None:
        super().__init__(f"kedge does not support `{what}`")


def __getattr__(name: str) -> NoReturn:
    raise UnsupportedError(f"{__name__}.{name}")
