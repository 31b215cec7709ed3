"""What a server costs while none of its schedules is due."""

import time

from server import Server, cpu_seconds


def measure(server: Server, deployments: int, seconds: float) -> None:
    for number in range(deployments):
        server.command("deployments", "schedule", "create", f"d{number}", "pull", "-s", "+1day", "-r", "1d")
    before = cpu_seconds(server.process)
    time.sleep(seconds)
    share = (cpu_seconds(server.process) - before) / seconds
    print(f"Idle with {deployments:,} schedules: {share:.2%} of a core")
