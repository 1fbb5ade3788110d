"""Prints, for each edited copy of a dbt project, the nodes that dbt's `state:modified+` selects.

python3 tests/dbt_judge.py BASE EDITED...
"""

import json
import sys
import tempfile

from dbt.cli.main import dbtRunner


def dbt(project: str, output: str, *args: str) -> object:
    folders = ["--project-dir", project, "--profiles-dir", project, "--target-path", output, "--log-path", output]
    quiet = ["--log-level", "none", "--no-send-anonymous-usage-stats", "--no-partial-parse"]
    done = dbtRunner().invoke([*args, *folders, *quiet])
    if not done.success:
        raise SystemExit(f"dbt failed on {project}: {done.exception}")
    return done.result


with tempfile.TemporaryDirectory() as state, tempfile.TemporaryDirectory() as scratch:
    dbt(sys.argv[1], state, "parse")
    selection = ["ls", "--select", "state:modified+", "--state", state, "--output", "name"]
    built = ["--resource-types", "model", "seed", "snapshot"]
    print(json.dumps([dbt(project, scratch, *selection, *built) for project in sys.argv[2:]]))
