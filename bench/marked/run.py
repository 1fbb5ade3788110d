"""Send requests, see where markers arrive, and write the hops."""

import json
import re
import socket
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from string import ascii_lowercase
from typing import Any, NoReturn
from urllib.parse import quote, urlencode

from .database import ANY_KEY, Column, Database

Field = tuple[str, str, str]
Hop = tuple[Field, Field]  # to, from
Steps = tuple[str | int, ...]
# (method, URL, body, whether as a form) -> (status, response text)
Send = Callable[[str, str, Any, bool], tuple[int, str]]

# A marker is a word, or six hexadecimal digits for a field that takes only a colour.
MARKER = re.compile(r"zqx[a-z]{3}|(?<![0-9a-f])c[0-9a-f]{5}(?![0-9a-f])")
SHAPES = ("{word}", "{word}@example.com", "https://example.com/{word}", "#{colour}", "{colour}")


def refuse_network() -> None:
    """Fail every connection and name look-up that Python code makes in this process."""

    def refuse(*args: Any, **options: Any) -> NoReturn:
        raise OSError("a marked run has no network")

    for name in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, refuse)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyaddr"):
        setattr(socket, name, refuse)


@dataclass
class Call:
    """A request that the application accepts. Each string in a write's body is then tried with a marker.

    A string that holds `<>` gets its marker there, in the path and the query too. A path parameter may be a function,
    which is called once the columns are marked.
    """

    method: str
    route: str
    path: dict[str, Any] = field(default_factory=dict)
    query: dict[str, Any] = field(default_factory=dict)
    body: Any = None
    form: bool = False

    @property
    def name(self) -> str:
        return f"{self.method} {self.route}"

    def url(self) -> str:
        def fill(found: re.Match[str]) -> str:
            value = self.path.get(found[1], 1)
            return quote(str(value() if callable(value) else value))

        return re.sub(r"\{(\w+)\}", fill, self.route) + (f"?{urlencode(self.query)}" if self.query else "")

    def having(self, steps: Steps, text: str) -> "Call":
        parts: dict[str, Any] = {"path": dict(self.path), "query": dict(self.query), "body": deepcopy(self.body)}
        holder: Any = parts
        for step in steps[:-1]:
            holder = holder[step]
        holder[steps[-1]] = text
        return replace(self, **parts)


def strings(value: Any, steps: Steps = ()) -> Iterator[tuple[Steps, str]]:
    if isinstance(value, str):
        yield steps, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(item, (*steps, key))


def keys(value: Any, steps: Steps) -> Iterator[tuple[Steps, str]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield (*steps, ANY_KEY), str(key)
            yield from keys(item, (*steps, key))


class Run:
    """The hops seen so far.

    `reset` empties the application's caches. `data_keys` are keys of its JSON that come from data, not from code.
    """

    def __init__(
        self, database: Database, send: Send, reset: Callable[[], object] = lambda: None, data_keys: Iterable[str] = ()
    ) -> None:
        self.database, self.send, self.reset, self.data_keys = database, send, reset, set(data_keys)
        self.numbers: dict[Field, int] = {}
        self.sources: dict[str, Field] = {}
        self.hops: set[Hop] = set()
        self.allowed: dict[Field, set[Field]] = defaultdict(set)
        self.unjudged: set[Field] = set()
        self.answered: dict[str, bool] = {}
        self.failure = ""
        database.mark({c: self.marker(c.field) for c in database.texts() if not c.fragile})
        self.start = database.save()

    def vary(self, *statements: str) -> None:
        """Change the rows that later calls start from, to take other paths."""
        self.database.restore(self.start)
        for statement in statements:
            self.database.sql(statement)
        self.start = self.database.save()

    def marker(self, source: Field) -> dict[str, str]:
        number = self.numbers.setdefault(source, len(self.numbers))
        word = "zqx" + "".join(ascii_lowercase[number // 26**place % 26] for place in range(3))
        forms = {"word": word, "colour": f"{0xC4D000 + number:x}"}
        self.sources.update(dict.fromkeys(forms.values(), source))
        return forms

    def found(self, text: str) -> set[Field]:
        return {self.sources[marker] for marker in MARKER.findall(text.lower()) if marker in self.sources}

    def spell(self, steps: Steps) -> str:
        names: list[str] = []
        for place, step in enumerate(steps, 1):
            if ANY_KEY in str(step) or (place == len(steps) and self.found(str(step))):
                return ".".join(names) + "*"
            if isinstance(step, str) and not (step.isdigit() or step in self.data_keys or self.found(step)):
                names.append(step)
        return ".".join(names)

    def attempt(self, call: Call, fragile: Iterable[Column] = ()) -> set[Hop] | None:
        """The hops of one request, or None if it is refused."""
        self.database.restore(self.start)
        self.database.mark({column: self.marker(column.field) for column in fragile})
        self.reset()
        try:
            status, text = self.send(call.method, call.url(), call.body, call.form)
        except Exception as error:  # noqa: BLE001 - test clients raise whatever the application does
            status, text = 500, repr(error)
        if not 200 <= status < 300:
            self.failure = f"{status} {' '.join(text.split())[:200]}"
            return None
        hops: set[Hop] = set()
        for column, cell in self.database.cells() if call.method != "GET" else ():
            hops |= {(column.field, source) for source in self.found(cell) if source[1] == call.name}
        stored = set(hops)
        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        for steps, value in strings(answer, ("response",)):
            to = ("endpoint", call.name, self.spell(steps))
            sources = self.found(value)
            hops |= {(to, source) for source in sources if source[0] == "table"}
            # A run cannot tell whether what was just stored is echoed or read back.
            self.allowed[to] |= {column for column, source in stored if source in sources}
        for steps, key in keys(answer, ("response",)):
            to = ("endpoint", call.name, self.spell(steps))
            if sources := {source for source in self.found(key) if source[0] == "table"}:
                hops |= {(to, source) for source in sources}
                self.unjudged.add(to)  # the wildcard also covers the values under these keys
        self.hops |= hops
        return hops

    def call(self, call: Call) -> bool:
        """Send a request with as many markers as the application stores. Whether it was answered."""
        texts = list(strings({"path": call.path, "query": call.query, "body": call.body}))
        for steps, text in texts:
            call = call.having(
                steps, text.replace("<>", self.marker(("endpoint", call.name, self.spell(steps)))["word"])
            )
        seen = self.attempt(call)
        self.answered[call.name] = self.answered.get(call.name, False) or seen is not None
        if seen is None:
            print(f"{call.name}: {self.failure}")
            return False
        for steps, text in texts:
            if steps[0] == "body" and "<>" not in text:
                forms = self.marker(("endpoint", call.name, self.spell(steps)))
                for shape in SHAPES:
                    marked = call.having(steps, shape.format(**forms))
                    hops = self.attempt(marked) or set()
                    if any(source == self.sources[forms["word"]] for _, source in hops):
                        if hops >= seen:
                            call, seen = marked, hops
                        break
        self.probe(call, seen, [column for column in self.database.texts() if column.fragile])
        return True

    def probe(self, call: Call, seen: set[Hop], fragile: list[Column]) -> None:
        """Mark the fragile columns too, halving them wherever that loses something."""
        hops = self.attempt(call, fragile)
        if (hops is None or not hops >= seen) and len(fragile) > 1:
            self.probe(call, seen, fragile[: len(fragile) // 2])
            self.probe(call, seen, fragile[len(fragile) // 2 :])

    def may(self, name: str, target: str, *sources: list[str]) -> None:
        """Allow sources found by reading the code, for the hops whose dataset and field match these globs."""
        matches = {to for to, _ in self.hops if fnmatchcase(to[1], name) and fnmatchcase(to[2], target)}
        if not matches:
            raise LookupError(f"no hop leads to {name} {target}")
        for to in matches:
            self.allowed[to] |= {(kind, dataset, path) for kind, dataset, path in sources}

    def write(self, path: str) -> None:
        groups: dict[tuple[Field, Field], set[Field]] = defaultdict(set)
        for to, source in self.hops:
            groups[to, ("table", "*", "*") if source[0] == "table" else ("endpoint", source[1], "*")].add(source)
        lines = []
        for (to, among), sources in sorted(groups.items()):
            hop: dict[str, Any] = {"to": to, "from": sorted(sources), "among": [] if to in self.unjudged else [among]}
            if may := sorted(s for s in self.allowed[to] - sources if among[1] in ("*", s[1])):
                hop["may"] = may
            lines.append(json.dumps(hop))
        Path(path).write_text('{"hops": [\n' + ",\n".join(lines) + "\n]}\n")
        endpoints = {end[1] for hop in self.hops for end in hop if end[0] == "endpoint"}
        print(
            f"{len(self.hops)} hops into {len(lines)} fields, at {len(endpoints)} endpoints;",
            f"{sum(self.answered.values())} of {len(self.answered)} endpoints answered",
        )
