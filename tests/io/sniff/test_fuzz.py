"""Damaged files give a result or an error of ours. OREWORK_FUZZ sets the files for each kind."""

import io
import json
import os
import random
import zipfile

import networkx as nx
import pytest

import orework as ow
from tests.io.sniff.bombs import BOOKS, workbook, zipped
from tests.io.sniff.samples import BASKETS, TABLES, as_text, mine

ROUNDS = int(os.environ.get("OREWORK_FUZZ", "60"))
SEED = os.environ.get("OREWORK_FUZZ_SEED", "0")

TOKENS = [
    *(each.encode() for each in "a1,;:|\"'\t \r\n#%{}[]<>\\/\0\x1aé-.$=\ufeff\xa0"),
    *(
        b"::",
        b"\r\n",
        b"\n\n",
        b'""',
        b",,",
        b"Total",
        b"sep=;\n",
        b"```\n",
        b"---",
        b"NaN",
        b"1e999",
    ),
    *(
        b"-Infinity",
        b"null",
        b"\\ud800",
        b"9" * 25,
        b"0",
        b"x" * 13,
        b"\xff",
        b"2024",
        b"By:",
        b"*",
    ),
]
OPTIONS = [
    *[{}] * 8,
    *({"header": told} for told in (True, False)),
    *({"layout": layout} for layout in ("table", "lines", "edges", "adjacency")),
    *({"separator": separator} for separator in (" ", "::", "é")),
    {"names": ["a", "b"]},
    {"decimal": ","},
    {"encoding": "cp1252"},
]
GRAPH = nx.house_x_graph()
SMALL = {kind: table.head(8) for kind, table in TABLES.items()}
SOUND = {
    **{kind: [table.write_csv(), table.write_ndjson()] for kind, table in SMALL.items()},
    "baskets": [
        as_text(BASKETS[:6]),
        "1 3 4\n2 3\n1 2 3 5\n",
        "tea,jam,oil\n1,0,1\n0,1,1\n",
        json.dumps(BASKETS[:4]),
        '{"a": {"b": [{"c": 1}]}}\n' * 3,
        "",
    ],
    "graphs": [
        "# edges\n1 2\n2 3\n3 1\n",
        "1 2,3\n2 1\n3 1\n",
        "a: b c\nb: a\nc:\n",
        "ann\tbob,cy\nbob\tann\n",
        "\n".join(nx.generate_edgelist(GRAPH)),
        "\n".join(nx.generate_gml(GRAPH)),
        "\n".join(nx.generate_graphml(GRAPH)),
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 1.5\n3 2 1\n",
        "",
    ],
}


def damaged(content, draw):
    for _ in range(draw.choice([1, 1, 2, 4, 12])):
        at = draw.randrange(len(content) + 1) if draw.random() < 0.8 else 0
        start = draw.randrange(len(content) + 1)
        added = draw.choice([b"", content[start : start + 20], *draw.choices(TOKENS, k=4)])
        content = content[:at] + added + content[at + draw.choice([0, 0, 1, 3, 20, 300]) :]
    return content


def is_read(call, content):
    try:
        call().table.rows()
    except ow.OreworkError:
        return False
    except BaseException as error:
        error.add_note(f"The file held {content!r}")
        raise
    return True


@pytest.mark.parametrize("kind", SOUND)
def test_damaged_text(save, local_engine, kind):
    draw, outcomes = random.Random(f"{SEED} {kind} {local_engine.shards}"), set()
    for _ in range(ROUNDS * (4 if kind in ("baskets", "graphs") else 1)):
        content = damaged(draw.choice(SOUND[kind]).encode(), draw)
        path, options = save(content), {"engine": local_engine, **draw.choice(OPTIONS)}
        if kind == "baskets":
            options["max_size"] = 2
        miner = "edges" if kind == "graphs" else kind
        outcomes.add(is_read(lambda: mine(miner, path, **options), (content, options)))  # noqa: B023
    assert False in outcomes
    assert True in outcomes


@pytest.mark.parametrize("ending", ["xlsx", "xlsb", "ods"])
def test_damaged_workbooks(save, ending):
    sound = workbook({"A1": "a", "B1": "b", "A2": 1, "B2": 1 / 3, "A3": "=A2", "B3": True})
    sound = sound if ending == "xlsx" else (BOOKS / f"ratings.{ending}").read_bytes()
    archive, draw, outcomes = zipfile.ZipFile(io.BytesIO(sound)), random.Random(SEED), set()
    for _ in range(ROUNDS):
        name = draw.choice(archive.namelist())
        member = {name: damaged(archive.read(name), draw)}
        path = save(zipped(member, io.BytesIO(sound)))
        outcomes.add(is_read(lambda: ow.extract(path), member))  # noqa: B023
    assert outcomes == {False, True}
