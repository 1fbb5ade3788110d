"""What the benchmarks share: the binary, and the cost of a process."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
Command = Sequence[str | Path]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def built(name: str = "fieldtrace") -> Path:
    """A program of the release build, or of the folder that BUILD names."""
    if "BUILD" not in os.environ:
        subprocess.run(["cargo", "build", "-q", "--release", "--bins", "--examples"], cwd=ROOT, check=True)
    return Path(os.environ.get("BUILD", ROOT / "target/release")).resolve() / name


def once(command: Command, seconds: int = 1800, memory: int = resource.RLIM_INFINITY) -> Cost:
    """The process is ended past these limits of CPU time and address space."""

    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))

    environment = os.environ | {"DO_NOT_TRACK": "1"}
    with tempfile.TemporaryFile("w+", errors="replace") as errors:
        quiet, started = subprocess.DEVNULL, time.perf_counter()
        child = subprocess.Popen(command, stdout=quiet, stderr=errors, env=environment, preexec_fn=limit)  # noqa: PLW1509, as there are no threads
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            raise subprocess.CalledProcessError(child.returncode, command, stderr=errors.read())
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, usage.ru_maxrss / 1024)


def least(command: Command, runs: int = 3) -> Cost:
    """Whatever else the machine does can only add to a cost."""
    return Cost(*map(min, zip(*(once(command) for _ in range(runs)))))


class Targets:
    """Prints each figure beside its target, and at the end fails if one was missed."""

    def __init__(self) -> None:
        self.missed = 0

    def hold(self, is_met: bool, figure: str) -> None:
        self.missed += not is_met
        print("ok    " if is_met else "MISSED", figure, flush=True)

    def finish(self) -> None:
        sys.exit(min(self.missed, 1))
