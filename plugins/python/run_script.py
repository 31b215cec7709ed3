"""Runs a blueprint's Python script for kedge, and reports how it ended.

Usage: run_script.py NAME FILE [ARGUMENT...]
"""

from __future__ import annotations

import io
import linecache
import os
import re
import sys
import traceback
import types

HERE = os.path.dirname(os.path.abspath(__file__))
PACKAGES = ("cloudify", "cloudify_rest_client")


def put_our_packages_first() -> None:
    sys.path.insert(0, HERE)
    # A `.pth` file may have imported a real Cloudify already.
    for name in [name for name in sys.modules if name.partition(".")[0] in PACKAGES]:
        del sys.modules[name]


def run(name: str, file: str) -> None:
    with open(file, encoding="utf-8-sig", errors="replace") as text:
        source = text.read()
    # So that a traceback quotes the script under the name that the blueprint gives it.
    linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
    script = types.ModuleType("__main__")
    script.__file__ = file
    sys.modules["run_script"], sys.modules["__main__"] = sys.modules["__main__"], script
    exec(compile(source, name, "exec", dont_inherit=True), script.__dict__)  # noqa: S102


def script_frames(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(HERE)]
    text = "".join(traceback.format_list(frames))
    if isinstance(error, SyntaxError):
        text += "".join(traceback.format_exception_only(type(error), error)[:-1])
    return text.rstrip()


def why_import_failed(error: ImportError) -> str | None:
    """Explains an import that no retry can mend."""
    module = error.name or ""
    if module.startswith(("cloudify", "script_runner", "dsl_parser")):
        member = re.match(r"cannot import name '(\w+)'", str(error))
        return f"kedge does not support `{module}{'.' + member[1] if member else ''}`"
    if isinstance(error, ModuleNotFoundError):
        return f"{error}: install it for {sys.executable}"
    return None


def report(error: BaseException) -> None:
    from cloudify import _channel, ctx, exceptions

    if isinstance(error, exceptions.RecoverableError) and (
        isinstance(error, exceptions.OperationRetry) or error.retry_after is not None
    ):
        ctx.operation.retry(str(error), error.retry_after)
        return
    explanation = why_import_failed(error) if isinstance(error, ImportError) else None
    is_final = explanation is not None or isinstance(error, exceptions.NonRecoverableError)
    message = explanation or (str(error) if is_final else f"{type(error).__name__}: {error}")
    _channel.call(
        "raised", {"message": _channel.text(message), "traceback": script_frames(error), "is_final": is_final}
    )


def main() -> None:
    put_our_packages_first()
    from cloudify import _properties

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    name, sys.argv = sys.argv[1], sys.argv[2:]
    try:
        try:
            run(name, sys.argv[0])
        except SystemExit as leaving:
            if leaving.code:
                raise
        finally:
            _properties.store_all(strictly=False)
        # Only now, so that a value which is not JSON hides no other error, and costs no other value.
        _properties.store_all(strictly=True)
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:  # noqa: BLE001
        report(error)
        sys.exit(1)


if __name__ == "__main__":
    main()
