"""Run the benchmarks whose names start with one of the arguments, or else all of them."""

import compileall
import os
import pkgutil
import platform
import sys
from importlib import import_module
from pathlib import Path

# Most processors lack AVX-512, so Numba, OpenBLAS, NumPy and faiss are all held to AVX2.
AVX2 = {
    "NUMBA_CPU_NAME": "x86-64-v3",
    "NUMBA_CPU_FEATURES": "+avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_OPT_LEVEL": "avx2",
}


def main(wanted):
    if platform.machine() == "x86_64" and not os.environ.get("NATIVE"):
        os.environ.update(AVX2)
    from benchmarks.report import print_machine  # The libraries read those when they are imported.

    # An installed package has bytecode, which a checkout may lack.
    compileall.compile_dir(Path(__file__).parents[1] / "src", quiet=1)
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
