"""Damages a saved model at random, and seals it again so that no checksum gives it away."""

import hashlib
import io
import json

import polars as pl

VALUES = [
    *(None, True, 0, 1, -1, 2, 3, 2**31, 2**63, 10**400, 0.5, -0.5, 1e308, 1e-320),
    *(float("nan"), float("inf"), "", "x", "text", "ranges", "outcome", "time", "flag", "\ud800"),
    *("cooccurrence", "auto", "../manifest.json", [], {}, [[]], ["x", "x"], [0.5], {"x": 1}),
]
_CELLS = [None, 0, 1, 2, 3, 7, -1, 255, 2**16 - 1, 2**32 - 1, 2**62, 1e30, 1e300, float("nan"), ""]
_TYPES = [
    *(pl.Int8, pl.UInt8, pl.UInt16, pl.UInt32, pl.Int64, pl.UInt64, pl.Int128, pl.Float32),
    *(pl.Float64, pl.Boolean, pl.String, pl.Binary, pl.Categorical, pl.Date, pl.Null),
]


def damaged_tree(tree, random, values=VALUES):
    """Nested dicts and lists, with one part replaced, dropped, repeated or renamed."""
    if not isinstance(tree, dict | list) or not tree or random.random() < 0.08:
        return random.choice(values)
    copy, roll = tree.copy(), random.random()
    key = random.choice(list(tree) if isinstance(tree, dict) else range(len(tree)))
    if roll < 0.1:
        del copy[key]
    elif roll < 0.2 and isinstance(tree, list):
        copy.insert(random.randrange(len(tree)), tree[key])
    elif roll < 0.2:
        copy[random.choice([*tree, "x", "", "*", "^x$", " key"])] = copy.pop(key)
    else:
        copy[key] = damaged_tree(tree[key], random, values)
    return copy


def damaged_bytes(content, random):
    content = bytearray(content)
    for _ in range(random.choice([1, 1, 2, 8])):
        at = random.randrange(len(content))
        content[at : at + random.choice([1, 1, 1, 1, 1, 1, 0, 2])] = random.randbytes(1)
    return bytes(content)


def damage(folder, random):
    """Change the manifest, a table's cells, or the bytes of its file."""
    manifest = json.loads((folder / "manifest.json").read_text())
    name = random.choice(list(manifest["tables"]))
    path, roll = folder / random.choice(list(manifest["tables"][name])), random.random()
    if roll < 0.35:
        key = random.choice(["values", "values", "values", "summary", "tables", "kind"])
        manifest[key] = damaged_tree(manifest[key], random)
    else:
        damage_file = damaged_bytes if roll < 0.55 else _damaged_table
        path.write_bytes(damage_file(path.read_bytes(), random))
        manifest["tables"][name][path.name] = hashlib.sha256(path.read_bytes()).hexdigest()
    seal(folder, manifest)


def seal(folder, manifest):
    del manifest["checksum"]
    checksum = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest | {"checksum": checksum}))


def _damaged_table(content, random):
    table = pl.read_parquet(content)
    while True:
        try:
            _change(table, random).write_parquet(file := io.BytesIO())
            return file.getvalue()
        except (OverflowError, TypeError, ValueError, pl.exceptions.PolarsError):
            pass  # No table can hold this damage, so try another.


def _change(table, random):
    column, roll = random.choice(table.get_columns()), random.random()
    if roll < 0.05:
        return table.drop(column.name)
    if roll < 0.1:
        return table.with_columns(column.alias(random.choice([*table.columns, "x", "label"])))
    if roll < 0.25:
        rows = random.choice([0, 1, len(table), len(table) + 1]) if len(table) else 0
        return table.sample(rows, with_replacement=True, seed=random.randrange(1000))
    if roll < 0.45:
        dtype = random.choice(_TYPES)
        if column.dtype == pl.List or random.random() < 0.1:
            dtype = pl.List(dtype)
        return table.with_columns(column.cast(dtype, strict=False))
    cells = damaged_tree(column.to_list(), random, [*_CELLS, []])
    return table.with_columns(pl.Series(column.name, cells, column.dtype))
