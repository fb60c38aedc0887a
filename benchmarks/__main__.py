"""Run the benchmarks whose names start with one of the arguments, or else all of them."""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.report import print_machine


def main(wanted):
    print_machine()
    named = {name.split(".")[0] for name in wanted}
    for _, suite, is_package in pkgutil.iter_modules([str(Path(__file__).parent)]):
        # Those on Spark take long and need Java, so they run only by name.
        is_wanted = suite in named if named else suite != "cluster"
        if not (is_package and is_wanted):
            continue
        for name, run in import_module(f"benchmarks.{suite}").BENCHMARKS.items():
            if f"{suite}.{name}".startswith(tuple(wanted) or ""):
                print(f"\n## {suite}.{name}\n", flush=True)
                run()


if __name__ == "__main__":
    main(sys.argv[1:])
