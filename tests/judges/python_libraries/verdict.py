"""Holds a ledger against the markers that arrived."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from world import Action, Field, World

# The transforms that leave a marker as it is.
COPIES = ("copy", "rename", "cast")
# A queue is not looked into. What goes through one is judged where it comes out.
UNSEEN = ("topic",)


@dataclass
class Edge:
    source: Field
    target: Field
    is_copy: bool
    is_verified: bool
    lines: list[tuple[str, int]]
    # The fields that an edge for all fields leaves out.
    left_out: list[str]


def is_within(name: str, holder: str) -> bool:
    return not holder or name == holder or name.startswith(f"{holder}.")


def overlap(a: Field, b: Field) -> bool:
    return a[:2] == b[:2] and (is_within(a.name, b.name) or is_within(b.name, a.name))


class Ledger:
    def __init__(self, ledger: dict[str, Any]) -> None:
        names = {one["id"]: (one["kind"], "log" if one["kind"] == "log" else one["name"]) for one in ledger["datasets"]}
        self.fields = {names[one["id"]]: [field["name"] for field in one["fields"]] for one in ledger["datasets"]}
        self.edges: dict[tuple[str, str], list[Edge]] = defaultdict(list)
        for edge in ledger["edges"]:
            if edge["role"] == "direct":
                source, target = (
                    Field(*names[end["dataset"]], end["field"] or "") for end in (edge["from"], edge["to"])
                )
                lines = [(step["file"], step["line"]) for step in edge["evidence"]]
                left_out = edge.get("star", {}).get("except", [])
                is_copy, is_verified = edge["transform"] in COPIES, edge["class"] == "verified"
                self.edges[source[:2]].append(Edge(source, target, is_copy, is_verified, lines, left_out))
        # A boundary only says that data leaves the repository.
        gaps = [gap for gap in ledger["gaps"] if gap["code"] != "boundary"]
        named = (name for gap in gaps for name in [gap["dataset"], *gap.get("reads", [])])
        self.doubted = {names[name] for name in named if name in names}

    def reach(self, start: Field) -> set[Field]:
        reached, todo = {start}, [start]
        while todo:
            field = todo.pop()
            for edge in self.edges[field[:2]]:
                if overlap(field, edge.source) and field.name not in edge.left_out and edge.target not in reached:
                    reached.add(edge.target)
                    todo.append(edge.target)
        return reached

    def explains(self, source: Field, target: Field) -> bool:
        reached = self.reach(source)
        if target[:2] in self.doubted or any(field[:2] in self.doubted for field in reached):
            return True
        # A client wraps what it is given, and `value` is a dataset as a whole.
        is_whole = target.kind == "external" or target.name == "value"
        reached.remove(source)
        return any(
            overlap(field, target) or field[:2] == target[:2] and (is_whole or field.name == "value")
            for field in reached
        )

    def promised(self, world: World, action: Action, source: Field, depth: int = 0) -> Iterator[Field]:
        """Where `verified` copies on lines that ran take a field."""
        for edge in self.edges[source[:2]]:
            is_sure = edge.source == source and edge.is_copy and edge.is_verified
            if is_sure and all(world.has_run(action, file, line) for file, line in edge.lines):
                if edge.target.kind not in UNSEEN:
                    yield edge.target
                elif depth < len(self.edges):
                    yield from self.promised(world, action, edge.target, depth + 1)

    def judge(self, world: World) -> tuple[list[str], int]:
        """The faults, and the number of things that were checked."""
        arrived = {
            (source, target)
            for action in world.actions
            for target, sources in action.arrivals.items()
            for source in sources
            if source != target
        }
        faults = {f"{a} arrived in {b}, with no edge and no gap" for a, b in arrived if not self.explains(a, b)}
        # A line may run for several requests, of which one is enough.
        kept: dict[tuple[Field, Field], bool] = defaultdict(bool)
        for action in world.actions:
            for source in action.sources:
                # A column may have been written before it was read.
                markers = {source} | action.arrivals.get(source, set())
                for target in self.promised(world, action, source):
                    written = [field for field in action.arrivals if field[:2] == target[:2]]
                    places = [field for field in written if overlap(field, target)]
                    if not places and (target.kind == "external" or target.name == "value"):
                        places = written
                    if written:
                        kept[source, target] |= any(markers & action.arrivals[field] for field in places)
        faults |= {f"{a} -> {b} is verified, and nothing arrived" for (a, b), is_kept in kept.items() if not is_kept}
        return sorted(faults), len(arrived) + len(kept)
