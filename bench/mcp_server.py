"""Measures the latency and the memory of `fieldtrace mcp`, on Linux: python3 bench/mcp_server.py"""

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import generate
from measure import ROOT, Targets, built

MODELS = 10_000
MOST_MILLISECONDS = 100
RESCANS = 200
WARM_UP = 20
MOST_GROWTH_MEGABYTES = 2
RUNS = 5
# More questions than the server remembers answers to.
OTHER_QUESTIONS = 16
QUESTIONS: list[tuple[str, dict[str, Any]]] = [
    ("list", {}),
    ("list", {"pattern": "m_5000"}),
    ("list", {"pattern": "amount_1"}),
    ("trace", {"field": "m_5000.attribute_0"}),
    ("trace", {"field": "m_5000.amount_0"}),
    ("trace", {"field": "raw_0.amount_0"}),
    ("trace", {"field": "m_5000"}),
    ("trace", {"field": "m_5000.amuont_0"}),
    ("impact", {"fields": ["m_5000.amount_0"]}),
    ("impact", {"fields": ["raw_0.amount_0"]}),
    ("check", {}),
    ("privacy", {}),
    ("privacy", {"fields": ["raw_0.label"]}),
    ("gaps", {}),
]


class Answer(NamedTuple):
    text: str
    wall: float
    cpu: float


class Server:
    def __init__(self, binary: Path, root: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([binary, "mcp", "-C", root], stdin=pipe, stdout=pipe, text=True)
        client = {"name": "bench", "version": "1"}
        self.request("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client})

    def request(self, method: str, params: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        message = {"jsonrpc": "2.0", "id": time.monotonic_ns() % 10**12, "method": method, "params": params}
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())["result"]

    def call(self, tool: str, arguments: dict[str, Any]) -> Answer:
        """Times are in milliseconds. The CPU time means nothing if the call replaced a worker."""
        cpu, started = self.cpu(), time.perf_counter()
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        wall = 1000 * (time.perf_counter() - started)
        return Answer(result["content"][0]["text"], wall, self.cpu() - cpu)

    def processes(self) -> list[Path]:
        """The server, and then its workers."""
        own = Path(f"/proc/{self.process.pid}")
        workers = subprocess.run(["pgrep", "-P", own.name], capture_output=True, text=True, check=False).stdout
        return [own, *(Path("/proc", worker) for worker in workers.split())]

    def cpu(self) -> float:
        # The id that clock_getcpuclockid gives for a process.
        return sum(1000 * time.clock_gettime(~int(one.name) << 3 | 2) for one in self.processes())

    def megabytes(self) -> list[float]:
        return [int((one / "status").read_text().split("VmRSS:")[1].split()[0]) / 1024 for one in self.processes()]

    def close(self) -> None:
        self.process.communicate()


def commit(root: Path) -> None:
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for arguments in (["init", "-q"], ["add", "--all"], ["commit", "-qm", "All"]):
        subprocess.run([*git, *arguments], cwd=root, check=True)


def fresh(server: Server, tool: str, arguments: dict[str, Any]) -> Answer:
    """An answer that is worked out, and not remembered."""
    for n in range(OTHER_QUESTIONS):
        server.call("list", {"pattern": f"none{n}"})
    return server.call(tool, arguments)


def latency(targets: Targets, binary: Path, root: Path) -> None:
    commit(generate.write(root, generate.dbt(MODELS)))
    server = Server(binary, root)
    print(f"the first answer, with its scan: {server.call('list', {}).wall / 1000:.1f} s")
    for tool, arguments in QUESTIONS:
        runs = [fresh(server, tool, arguments) for _ in range(RUNS)]
        again = min(server.call(tool, arguments).wall for _ in range(RUNS))
        wall, cpu = min(run.wall for run in runs), min(run.cpu for run in runs)
        figure = f"{tool} {json.dumps(arguments)}: {wall:.0f} ms, {cpu:.0f} ms of CPU; asked again, {again:.0f} ms"
        targets.hold(wall < MOST_MILLISECONDS, figure)
    print(f"memory: {sum(server.megabytes()):.0f} MB")

    model = root / "models/part_50/m_5000.sql"
    model.write_text(model.read_text().replace("deleted", "removed"))
    print(f"after an edit: {server.call('list', {}).wall / 1000:.1f} s")
    for tool in ("impact", "check"):
        first, *later = (server.call(tool, {"base": "HEAD"}).wall for _ in range(RUNS))
        targets.hold(
            min(later) < MOST_MILLISECONDS, f"{tool} with a base: {first / 1000:.1f} s; again, {min(later):.0f} ms"
        )
    print(f"memory, with a base: {sum(server.megabytes()):.0f} MB")
    server.close()


def memory(targets: Targets, binary: Path, root: Path) -> None:
    """Each round gives a column and a field new names, in SQL, dbt, Python and Rust."""
    shutil.copytree(ROOT / "fixtures/shop", root)
    commit(root)
    files = [file for file in root.rglob("*") if file.suffix in (".sql", ".yml", ".py", ".rs")]
    texts = {file: file.read_text() for file in files}
    server, sizes = Server(binary, root), []
    for n in range(RESCANS):
        for file, text in texts.items():
            file.write_text(text.replace("full_name", f"full_name_{n}").replace("user_id", f"user_id_{n}"))
        for tool, arguments in (("list", {"pattern": "full_name"}), ("impact", {"base": "HEAD", "all": True})):
            assert f"full_name_{n}" in server.call(tool, arguments).text
        sizes.append(server.megabytes())
    server.close()
    for name, of in (("the server", lambda size: size[0]), ("with its workers", sum)):
        early, late = (statistics.median(map(of, part)) for part in (sizes[WARM_UP : 2 * WARM_UP], sizes[-WARM_UP:]))
        targets.hold(
            late - early < MOST_GROWTH_MEGABYTES, f"{RESCANS} rescans, {name}: {early:.1f} MB, then {late:.1f} MB"
        )


def main() -> None:
    targets, binary = Targets(), built()
    with tempfile.TemporaryDirectory() as folder:
        latency(targets, binary, Path(folder, "models"))
        memory(targets, binary, Path(folder, "shop"))
    targets.finish()


if __name__ == "__main__":
    main()
