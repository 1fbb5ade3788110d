"""Drives `fieldtrace mcp` with the protocol's official Python client: python3 tests/mcp_judge.py BINARY"""

import asyncio
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Literal

import jsonschema
from mcp import Client, MCPError, StdioServerParameters
from mcp.types import TextContent

SHOP = Path(__file__).resolve().parent.parent / "fixtures/shop"
# Each command, and the arguments that ask its tool the same.
CALLS: dict[str, dict[str, Any]] = {
    "list email": {"pattern": "email"},
    "trace users.email --min-class inferred": {"field": "users.email", "min-class": "inferred"},
    "impact users.email": {"fields": ["users.email"]},
    "check": {},
    "privacy": {},
    "gaps --all": {"all": True},
}


def printed(binary: str, root: Path, line: str) -> str:
    done = subprocess.run([binary, *line.split()], cwd=root, capture_output=True, text=True, check=False)
    assert done.stdout, done.stderr
    return done.stdout


async def ask(client: Client, tool: str, arguments: dict[str, Any], fails: bool = False) -> str:
    result = await client.call_tool(tool, arguments)
    (content,) = result.content
    assert isinstance(content, TextContent) and result.is_error == fails, result
    return content.text


async def judge(binary: str, root: Path, mode: Literal["auto", "legacy"]) -> None:
    server = StdioServerParameters(command=binary, args=["mcp", "-C", str(root)])
    async with Client(server, mode=mode, read_timeout_seconds=120) as client:
        schemas = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        assert list(schemas) == [line.split()[0] for line in CALLS]
        answers = await asyncio.gather(*(ask(client, line.split()[0], given) for line, given in CALLS.items()))
        for (line, given), answer in zip(CALLS.items(), answers, strict=True):
            jsonschema.validate(given, schemas[line.split()[0]])
            assert answer.endswith(printed(binary, root, line)), line

        assert "users.email" in await ask(client, "trace", {"field": "users.emial"}, fails=True)
        assert "revision" in await ask(client, "impact", {"base": "--help"}, fails=True)
        try:
            await client.call_tool("scan", {})
        except MCPError:
            pass
        else:
            raise AssertionError("a tool that does not exist was called")

        (root / "db/mailing.sql").write_text("create view mailing as select email from users;\n")
        assert "mailing" in await ask(client, "list", {"pattern": "mail"})
        print(f"{mode}: every tool agrees with its command, in protocol version {client.protocol_version}")


def main() -> None:
    binary = str(Path(sys.argv[1]).resolve())
    modes: list[Literal["auto", "legacy"]] = ["auto", "legacy"]
    for mode in modes:
        with tempfile.TemporaryDirectory() as folder:
            asyncio.run(judge(binary, shutil.copytree(SHOP, Path(folder, "shop")), mode))


if __name__ == "__main__":
    main()
