"""A folder to work in, and commands that reach only this machine."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

HEADER = "tosca_definitions_version: cloudify_dsl_1_5\n"
WITH_ENGINE = (
    HEADER + "imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']\n"
    "node_templates:\n"
    "  engine: {type: cloudify.nodes.terraform, properties: {resource_config: {use_existing_resource: true}}}\n"
)
ON_ENGINE = "{type: cloudify.relationships.terraform.run_on_host, target: engine}"


@dataclass(frozen=True)
class Bench:
    kedge: Path
    tools: Path
    folder: Path
    rounds: int
    variables: dict[str, str] = field(default_factory=dict)

    def fresh(self) -> Self:
        """With a home of its own, and so with nothing cached."""
        return replace(self, folder=Path(tempfile.mkdtemp(dir=self.folder)))

    def write(self, name: str, text: str) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def start(self, *command: str | Path, within: str = ".") -> subprocess.Popen[bytes]:
        environment = {
            "PATH": f"{self.tools / 'bin'}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "KEDGE_HOME": str(self.folder / "home"),
            "TF_CLI_CONFIG_FILE": str(self.tools / "terraformrc"),
            "TG_TF_PATH": "terraform",
            "CHECKPOINT_DISABLE": "1",
            "AWS_EC2_METADATA_DISABLED": "true",
            **self.variables,
        }
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, cwd=self.folder / within, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def finish(self, process: subprocess.Popen[bytes], status: int = 0) -> None:
        if process.wait() != status:
            raise SystemExit(f"error: {process.args!r} has failed:\n{self.log()[-3000:]}")

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def seconds(self, *command: str | Path, within: str = ".") -> float:
        began = time.perf_counter()
        self.finish(self.start(*command, within=within))
        return time.perf_counter() - began

    def own_peak_megabytes(self, *command: str | Path, status: int = 0) -> float:
        """Polled, since what `wait` reports includes the children."""
        process, peak = self.start(*command), 0
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.005)
        self.finish(process, status)
        return peak * 1024 / 1e6
