"""Chains of modules with outputs flowing along them, run by each contender in turn."""

import time
from collections import deque
from dataclasses import replace
from itertools import product
from statistics import median

from bench import Bench
from contenders import CONTENDERS, Work

VARIABLES = 'variable "name" {}\nvariable "upstream" {}\n'
NULL = """
resource "null_resource" "it" {
  triggers = { name = var.name, upstream = var.upstream }
}
output "id" { value = null_resource.it.id }
"""
AWS = """
provider "aws" {
  region                      = "us-east-1"
  access_key                  = "test"
  secret_key                  = "test"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
  ENDPOINTS
}
resource "aws_security_group" "it" {
  name_prefix = var.name
  description = var.upstream
}
output "id" { value = aws_security_group.it.id }
"""
STEPS = ["Install", "Drift check", "Uninstall"]
LISTENING = "Running on "


def names(chains: int, length: int) -> list[list[str]]:
    return [[f"c{chain}m{place}" for place in range(length)] for chain in range(chains)]


def compare(title: str, bench: Bench, work: Work, rounds: int) -> None:
    """A machine's speed wanders, so the contenders take each step one after another, and each starts in turn."""
    seconds: dict[str, list[list[float]]] = {name: [[] for _ in STEPS] for name in CONTENDERS}
    order = deque(CONTENDERS)
    for _ in range(rounds):
        runs = {name: CONTENDERS[name](bench.fresh(), work) for name in order}
        for step, name in product(range(len(STEPS)), order):
            seconds[name][step].append(next(runs[name]))
        order.rotate()
    print(f"| {title} | {' | '.join(STEPS)} |\n|---|--:|--:|--:|")
    for name, own in seconds.items():
        print(f"| {name} | {' | '.join(map(cell, own, seconds['Script']))} |")


def cell(own: list[float], of_script: list[float]) -> str:
    ratios = [mine / base for mine, base in zip(own, of_script, strict=True)]
    spread = f" ({min(ratios):.2f}-{max(ratios):.2f})" if min(ratios) < max(ratios) else ""
    return f"{median(own):.1f} s, {median(ratios):.2f}x{spread}"


def compare_null(bench: Bench) -> None:
    compare("20 null modules", bench, Work(VARIABLES + NULL, names(4, 5)), bench.rounds)


def compare_aws_with_endpoints(bench: Bench) -> None:
    """The provider takes seconds to read an `endpoints` block, each time that it is configured."""
    compare_aws(bench, 'endpoints { ec2 = "MOTO" }')


def compare_aws(bench: Bench, endpoints: str = "") -> None:
    moto = bench.start(bench.tools / "moto/bin/moto_server", "-H", "127.0.0.1", "-p", "0")
    try:
        while "\n" not in (said := bench.log().partition(LISTENING)[2]):
            if moto.poll() is not None:
                raise SystemExit(bench.log())
            time.sleep(0.05)
        url = said.split()[0]
        work = Work(VARIABLES + AWS.replace("ENDPOINTS", endpoints).replace("MOTO", url), names(4, 1))
        title = "4 AWS modules, with `endpoints`" if endpoints else "4 AWS modules"
        compare(title, replace(bench, variables={"AWS_ENDPOINT_URL": url}), work, max(bench.rounds // 3, 1))
    finally:
        moto.terminate()
        moto.wait()
