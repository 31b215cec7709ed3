"""Blueprints as files, and the case files of tests/conformance that hold them."""

import re
from collections.abc import Iterator
from pathlib import Path

Files = dict[str, str]
MAIN = "blueprint.yaml"
INPUTS = "inputs.yaml"
ANSWERS = ("expect", "reject")


def split_on(marker: str, text: str) -> tuple[str, list[tuple[str, str]]]:
    """The text before the first marker line, and each header with its body."""
    head, *rest = re.split(rf"^{marker} (.+)\n", text, flags=re.MULTILINE)
    return head, list(zip(rest[::2], rest[1::2], strict=True))


def sections(text: str) -> Files:
    return {header.split()[0]: body for header, body in split_on("----", text)[1]}


def read_cases(folder: Path) -> Iterator[Files]:
    for path in sorted(folder.glob("*.txt")):
        shared, cases = split_on("====", path.read_text(encoding="utf-8"))
        for _, text in cases:
            files = sections(shared) | sections(text)
            yield {name: body for name, body in files.items() if name not in ANSWERS}


def write_files(files: Files, folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
