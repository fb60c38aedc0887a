"""Past a limit, a refusal that takes little memory and time. Just below it, a result."""

import gzip
import json
import math
import subprocess
import sys

import polars as pl
import pytest

import orework as ow
from orework.io.parts import Part, join_parts
from tests.io.sniff import bombs


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    path = tmp_path_factory.mktemp("bombs") / "input"
    done = subprocess.run([sys.executable, bombs.__file__, path], capture_output=True, text=True)
    path.unlink(missing_ok=True)
    return dict(map(json.loads, done.stdout.splitlines())), done.stderr[-2000:]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's caps on memory and time")
@pytest.mark.parametrize("name", bombs.BOMBS)
def test_a_refusal_under_caps(refusals, name):
    messages, errors = refusals
    assert bombs.BOMBS[name][1] in messages.get(name, errors)


def test_below_the_limits(save):
    hub = save("0 " + " ".join(map(str, range(1, 150_001))) + "\n1 0\n")
    assert len(ow.find_communities(hub, layout="adjacency", epsilon=0.5)) == 150_001
    assert len(ow.extract(save(gzip.compress(b"a,b\n" + b"1,2\n" * 500_000)))) == 500_000
    assert ow.extract(save('{"a":' * 100 + "7" + "}" * 100)).table.item() == "7"
    wide = ",".join(f"c{n}" for n in range(5000)) + "\n" * 200_000 + "1," * 4999 + "1\n"
    assert ow.extract(save(wide)).table.shape == (1, 5000)


def test_a_list_nested_too_deeply():
    with pytest.raises(ow.InputError, match=r"row 2, column 'cart': .* is not a list"):
        ow.frequent_itemsets({"cart": ["[1]", "[" * 100_000 + "]" * 100_000]}, item="cart")


def test_reading_stops_before_the_memory_is_full():
    part = Part.of(pl.DataFrame({"a": range(1000)}), "sales.csv")
    assert len(list(join_parts([part], math.inf, reserve=1000))) == 1
    with pytest.raises(ow.LimitError, match=r"Reading more of sales\.csv"):
        list(join_parts([part], math.inf, reserve=1 << 60, step=1000))


def test_a_condition_of_too_many_terms(save):
    path = save("a,b\n" + "".join(f"{n},x{n}\n" for n in range(50)))
    for sql in (" OR ".join(f"a = {n}" for n in range(20_000)), "a" + " + 1" * 1000 + " > 0"):
        with pytest.raises(ow.ParameterError, match="more than 1,000 names"):
            ow.extract(path, where=sql)
    numbers = ", ".join(map(str, range(-3000, 7)))
    texts = ", ".join(f"'x{n}', 'this OR that'" for n in range(4, 3000))
    assert len(ow.extract(path, where=f"a IN ({numbers}) AND b IN ({texts})")) == 3
