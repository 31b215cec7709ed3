"""Makes a plugin's virtual environment with pip.

Usage: install_plugin.py FILES ENVIRONMENT NAME

FILES is the folder of an unpacked wagon, wheel or source, and NAME the package's name.
"""

from __future__ import annotations

import email
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path

# Some plugins pin libraries that only an earlier 7.0 accepts.
# Cloudify needs pkg_resources, which later versions of setuptools lack.
BASE = ["cloudify-common[dispatcher]>=7.0.2,<7.1", "setuptools<81"]
UNDECLARED = {"cloudify_gcp_plugin": ["pycryptodome"]}
# The makers of these never published them, so a public package of such a name is a stranger's.
PRIVATE = ["fusion-common", "fusion-agent", "fusion-mgmtworker"]
# No public index takes a version with a `+`.
PRIVATE_VERSION = "7.0.5+kedge"


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def mark_private_packages_installed(environment: Path) -> Path:
    """Returns a file of constraints, with which pip takes no other version of them."""
    site = next(environment.glob("lib/python*/site-packages"))
    for name in PRIVATE:
        record = site / f"{canonical(name)}-{PRIVATE_VERSION}.dist-info"
        record.mkdir()
        (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {PRIVATE_VERSION}\n")
    constraints = environment / "constraints.txt"
    constraints.write_text("".join(f"{name}=={PRIVATE_VERSION}\n" for name in PRIVATE))
    return constraints


def pip_arguments(files: Path, name: str) -> list[str]:
    wheels = files / "wheels"
    if (files / "package.json").is_file() and wheels.is_dir():
        own = [wheel for wheel in wheels.glob("*.whl") if canonical(wheel.name.split("-")[0]) == canonical(name)]
        if not own:
            sys.exit(f"the wagon has no wheel of {name}")
        return ["--find-links", str(wheels), str(own[0])]
    for description in files.glob("*.dist-info/WHEEL"):
        tags = [tag.split("-") for tag in email.message_from_bytes(description.read_bytes()).get_all("Tag", [])]
        tag = "-".join(".".join(sorted(set(part))) for part in zip(*tags))
        archive = Path(shutil.make_archive(f"{files}-packed", "zip", files))
        return [str(archive.rename(archive.with_name(f"{description.parent.stem}-{tag}.whl")))]
    return [str(files)]


def main() -> None:
    files, environment, name = Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3]
    venv.create(environment, clear=True, symlinks=True, with_pip=True)
    constraints = mark_private_packages_installed(environment)
    # An operation imports a small part of a cloud's SDK, and Python compiles that part then.
    pip = ["-m", "pip", "install", "--no-input", "--no-compile", "--disable-pip-version-check", "-c", str(constraints)]
    packages = [*BASE, *UNDECLARED.get(canonical(name), []), *pip_arguments(files, name)]
    sys.exit(subprocess.call([str(environment / "bin/python"), *pip, *packages]))


if __name__ == "__main__":
    main()
