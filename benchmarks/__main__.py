"""Run the benchmarks whose names start with one of the arguments, or else all of them."""

import sys
from importlib import import_module

from benchmarks.report import print_machine

SUITES = ["baskets"]


def main(wanted):
    print_machine()
    for suite in SUITES:
        for name, run in import_module(f"benchmarks.{suite}").BENCHMARKS.items():
            if f"{suite}.{name}".startswith(tuple(wanted) or ""):
                print(f"\n## {suite}.{name}\n", flush=True)
                run()


if __name__ == "__main__":
    main(sys.argv[1:])
