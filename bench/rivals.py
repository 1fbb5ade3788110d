"""Runs fieldtrace beside other tools on the same trees, and gives the ratios of their CPU times.

    python3 bench/rivals.py --sql TREE:DIALECT ... --dbt TREE[:PROJECT_FOLDER]

The other tools are installed under target/bench. `peers/common.py` says how they are driven.
"""

import argparse
import re
import shutil
import subprocess
import tempfile
import venv
from pathlib import Path

from measure import ROOT, Targets, built, least

# Each in an environment of its own, since their pins and module names clash. With the least ratio to it.
PEERS = {
    "sqlglot": (25, ["sqlglot[c]==30.30.0"]),
    "polyglot": (25, ["polyglot-sql==0.13.4"]),
    "openlineage_sql": (1, ["openlineage-sql==1.56.0"]),
    "sqllineage_rs": (1, ["sqllineage-rs==0.2.0"]),
    "datahub": (1, ["acryl-datahub[sql-parser]==1.7.0.19"]),
    "sqllineage": (1, ["sqllineage==1.5.9", "sqlfluff==4.5.0", "rustworkx==0.18.1"]),
}
# `dbt parse` wants a profile, and never connects.
OUTPUT = "{type: postgres, host: localhost, port: 5432, user: u, password: p, dbname: d, schema: s}"


def installed(name: str, packages: list[str]) -> Path:
    folder = ROOT / "target/bench" / name
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([folder / "bin/pip", "install", "-q", *packages], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def sql(trees: list[str], peers: list[str], targets: Targets) -> None:
    scans = [
        ["scan", tree, "--format", "json", "--dialect", dialect] for tree, dialect in (t.rsplit(":", 1) for t in trees)
    ]
    binary = built()
    ours = [least([binary, *scan], 20).cpu for scan in scans]
    print("      ", f"fieldtrace {sum(ours):.3f} s:", *(f"{own:.3f}" for own in ours))
    for name in peers:
        ratio, packages = PEERS[name]
        command = [installed(name, packages) / "python", ROOT / f"bench/peers/run_{name}.py"]
        theirs = [least([*command, *scan], 1 if name in ("datahub", "sqllineage") else 3).cpu for scan in scans]
        each = " ".join(f"{their / own:.1f}" for their, own in zip(theirs, ours))
        times = sum(theirs) / sum(ours)
        targets.hold(times > ratio, f"{name} {sum(theirs):.2f} s: {times:.1f} times ours, of {ratio} ({each})")


def dbt(given: str, targets: Targets) -> None:
    tree, _, folder = given.partition(":")
    ours = least([built(), "scan", tree, "--format", "json", "--dialect", "postgres"], 20).cpu
    program = installed("dbt", ["dbt-core==1.10.*", "dbt-postgres"]) / "dbt"
    with tempfile.TemporaryDirectory() as work:
        copy = shutil.copytree(tree, Path(work, "tree"))
        project = copy / folder
        # `dbt deps` would link a local package.
        for local in re.findall(r"local: *(\S+)", "".join(file.read_text() for file in project.glob("packages.yml"))):
            (project / "dbt_packages" / (project / local).resolve().name).symlink_to((project / local).resolve())
        Path(work, "profiles.yml").write_text(f"bench: {{target: dev, outputs: {{dev: {OUTPUT}}}}}")
        flags = ["--no-partial-parse", "--no-version-check", "--profile", "bench", "--profiles-dir", work]
        theirs = least([program, "parse", *flags, "--project-dir", project]).cpu
    targets.hold(theirs >= 50 * ours, f"dbt parse {theirs:.2f} s, ours {ours:.3f} s: {theirs / ours:.0f} times, of 50")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sql", nargs="+", metavar="TREE:DIALECT")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--dbt", nargs="+", default=[], metavar="TREE[:FOLDER]")
    args, targets = parser.parse_args(), Targets()
    if args.sql:
        sql(args.sql, args.peers, targets)
    for project in args.dbt:
        dbt(project, targets)
    targets.finish()


main()
