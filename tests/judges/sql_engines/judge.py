"""Lets real engines judge our reading of their SQL, on generated statements and on our own cases.

Each statement is run on tables of distinct values, and again with one input field changed. The result must have the
columns that the ledger lists. Each column that changed needs an edge from that input, and each `verified` edge needs
its column to change, or its value to arrive if it is a copy. A generated statement must also leave no gap.
"""

import argparse
import sys
from collections import Counter

import cases
import generated
from engines import ENGINES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("engines", nargs="+", choices=sorted(ENGINES))
    parser.add_argument("--statements", type=int, default=300, help="how many the engine must accept")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--no-cases", action="store_true")
    options = parser.parse_args()
    is_wrong = False
    for dialect in options.engines:
        engine, tally = ENGINES[dialect](), Counter[str]()
        faults = list(generated.judge(options.binary, dialect, engine, options.seed, options.statements, tally))
        faults += [] if options.no_cases else cases.judge(options.binary, dialect, engine, tally)
        for fault in sorted(faults, key=len):
            print(f"{dialect}: {fault}")
        print(f"{dialect}: {len(faults)} faults;", ", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
        is_wrong |= bool(faults)
    sys.exit(is_wrong)


if __name__ == "__main__":
    main()
