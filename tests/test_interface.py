"""The public interface agrees with its declarations, and the miners have one shape."""

import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import grimp
import networkx
import pytest

import orework as ow
from orework.params import options_of
from orework.registry import FEATURES

MINERS = ["actions", "baskets", "communities", "recommender", "segments"]
MODULES = {"api", "params", "dataset", "algorithm", "kernels", "model", "result", "charts"}


def public_calls():
    for name in ow.__all__:
        member = getattr(ow, name)
        methods = inspect.getmembers(member, inspect.isfunction) if inspect.isclass(member) else []
        yield from [(name, member)] * inspect.isfunction(member)
        yield from ((f"{name}.{key}", each) for key, each in methods if not key.startswith("_"))


CALLS = dict(public_calls())


@pytest.mark.parametrize("feature", FEATURES.values(), ids=FEATURES)
def test_type_checkers_see_the_names_that_are_registered(feature):
    assert sorted(feature.names) == sorted(import_module(feature.api).__all__)
    assert f"from {feature.api} import *" in inspect.getsource(ow.registry)


def test_every_result_type_is_exported():
    def kinds(base):
        return [each for kind in base.__subclasses__() for each in (kind, *kinds(kind))]

    leaves = [kind for kind in kinds(ow.Result) if not kind.__subclasses__()]
    ours = {kind.__name__ for kind in leaves if kind.__module__.startswith("orework.")}
    ours -= {"AdjacencyLists", "Sums"}  # The Hadoop jobs are only commands.
    assert {name for name in ours if not name.startswith("_")} <= set(ow.__all__)


def test_a_signature_has_the_declared_defaults():
    differing = []
    for name, call in CALLS.items():
        declared = {
            key: each
            for group in getattr(call, "groups", ())
            for key, each in options_of(group).items()
        }
        for key, parameter in inspect.signature(call).parameters.items():
            if key in declared and parameter.default not in (
                parameter.empty,
                declared[key].default,
            ):
                differing.append((name, key))
    assert differing == []


def test_no_public_call_takes_or_returns_any():
    signatures = {name: str(inspect.signature(call)) for name, call in CALLS.items()}
    assert [name for name, text in signatures.items() if re.search(r"\bAny\b", text)] == []


@pytest.mark.parametrize("miner", MINERS)
def test_a_miner_has_the_common_modules(miner):
    found = {path.stem for path in (Path(ow.__file__).parent / miner).glob("[!_]*")}
    assert found - {"distributed"} == MODULES


def test_no_imports_run_in_a_circle():
    graph = grimp.build_graph("orework", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    circles = networkx.strongly_connected_components(networkx.DiGraph(imports))
    assert [sorted(circle) for circle in circles if len(circle) > 1] == []


def test_importing_changes_no_signal_handler():
    program = (
        "import polars, signal\n"
        "signal.signal = signal.siginterrupt = None\n"
        "from orework import *; import orework.cli"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
