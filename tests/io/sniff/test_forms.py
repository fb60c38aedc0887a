"""Each miner's table, saved as people, Windows and spreadsheets save it, gives the same result."""

import csv
import datetime as dt
import io
import json
import unicodedata
from functools import cache

import pytest
import xlsxwriter
from typer.testing import CliRunner

from orework.cli import app
from tests.io.sniff.samples import TABLES, answer, as_text


def each(kind, spell):
    """Respell the cells of one type."""
    return lambda rows: [
        rows[0],
        *([spell(c) if type(c) is kind else c for c in r] for r in rows[1:]),
    ]


def once(spell):
    """Respell the text in the last row only, so that it must match the other rows'."""
    return lambda rows: [*rows[:-2], *each(str, spell)(rows[-2:])]


def padded(rows, *cells):
    return [*cells, *[None] * (len(rows[0]) - len(cells))]


def totals(rows, label="Total"):
    body = [row for row in rows[1:] if len(row) == len(rows[0]) and row[0] != "Average"]
    count = len(body) if label == "Average" else 1
    columns = list(zip(*body, strict=True))[1:]
    return [label, *(round(sum(c) / count, 2) if type(c[0]) is float else None for c in columns)]


def european(number, thousands="."):
    return f"{number:,}".translate({ord(","): thousands, ord("."): ","})


def dated(pattern):
    return each(dt.date, lambda day: day.strftime(pattern))


# Changes to the cells, which hold for delimited text and for sheets.
CELLS = {
    "clean": lambda rows: rows,
    "title": lambda rows: [["Sales report"], [], *rows],
    "padded title": lambda rows: [padded(rows, "Sales report"), padded(rows), *rows],
    "export details": lambda rows: [["Exported:", "2024-01-31"], ["By:", "Ann"], *rows],
    "groups above the header": lambda rows: [["Who", *["What"] * (len(rows[0]) - 1)], *rows],
    "units": lambda rows: [
        rows[0],
        ["EUR" if type(c) is float else None for c in rows[1]],
        *rows[1:],
    ],
    "rule": lambda rows: [rows[0], ["-----"] * len(rows[0]), *rows[1:]],
    "blank rows": lambda rows: [*rows[:3], [], padded(rows), *rows[3:], [], []],
    "margin": lambda rows: [[], *([None, *row] for row in rows)],
    "totals": lambda rows: [*rows, totals(rows)],
    "totals with a count": lambda rows: [*rows, [], totals(rows, "TOTAL (40 rows):")],
    "totals and average": lambda rows: [
        *rows,
        totals(rows, "Average"),
        totals(rows, "Grand Total"),
    ],
    "totals above empty rows": lambda rows: [*rows, totals(rows), *[padded(rows)] * 2000],
    "footnotes": lambda rows: [*rows, [], padded(rows, "Source: our CRM"), ["Do not share"]],
    "count of rows": lambda rows: [*rows, [], ["(40 rows affected)"]],
    "header in words": lambda rows: [
        [f" {n.replace('_', ' ').title()} " for n in rows[0]],
        *rows[1:],
    ],
    "repeated header": lambda rows: [*rows[:9], rows[0], *rows[9:]],
    "pasted with a mark": lambda rows: [
        *rows[:9],
        ["\ufeff" + rows[0][0], *rows[0][1:]],
        *rows[9:],
    ],
    "reversed columns": lambda rows: [row[::-1] for row in rows],
    "padding": each(str, " {}\xa0".format),
    "decomposed accents": each(str, lambda text: unicodedata.normalize("NFD", text)),
    "no-break spaces": each(str, lambda text: text.replace(" ", "\xa0")),
    "closing zero byte": once("{}\0".format),
    "whole numbers with a point": each(int, "{}.0".format),
    "exponents": each(float, "{:.8E}".format),
    "thousands": each(float, "{:,.2f}".format),
    "decimal commas": each(float, european),
    "thin spaces": each(float, lambda number: european(number, "\u202f")),
    "dollars": each(float, lambda number: f"{'-' * (number < 0)}${abs(number):,.2f}"),
    "accounts": each(float, lambda n: f"$ {n:,.2f} " if n > 0 else f"$ ({-n:,.2f})"),
    "euros": each(float, lambda number: f"{european(number)}\xa0€"),
    "currency codes": each(float, "CHF {}".format),
    "percentages": each(float, lambda number: f"{number * 100:.0f}%"),
    "closing minus": each(float, lambda number: f"{abs(number)}{'-' * (number < 0)}"),
    "full-width digits": each(float, lambda n: "".join(chr(ord(c) + 0xFEE0) for c in str(n))),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%Y 12:00:00 AM"),
    "short with dashes": dated("%m-%d-%y"),
    "dots": dated("%d.%m.%Y, 00:00"),
    "month names": dated("%d %b %Y"),
    "long dates": dated("%A, %B %d, %Y"),
    "zone names": dated("%Y-%m-%d 00:00:00 UTC"),
    "offsets": dated("%Y-%m-%d 01:00:00 +0100"),
}
TEXTS = {
    "semicolons": lambda rows: as_text(each(float, european)(rows), ";"),
    "tabs": lambda rows: as_text(rows, "\t"),
    "bars": lambda rows: as_text(rows, "|"),
    "spaces": lambda rows: as_text(rows, " "),
    "all in quotes": lambda rows: as_text(rows, quoting=csv.QUOTE_ALL),
    "spaces after commas": lambda rows: as_text(rows).replace(",", ", "),
    "windows": lambda rows: "\ufeff" + as_text(rows).replace("\n", "\r\n"),
    "doubled returns": lambda rows: as_text(rows).replace("\n", "\r\r\n"),
    "old mac": lambda rows: as_text(rows).replace("\n", "\r").rstrip(),
    "dos": lambda rows: as_text(rows) + "\x1a",
    "sep line": lambda rows: "sep=;\n" + as_text(rows, ";"),
    "closing separators": lambda rows: as_text(rows).replace("\n", ",\n"),
    "long preface": lambda rows: "# All rights reserved\n" * 5000 + as_text(rows),
    "numpy header": lambda rows: "# " + as_text(rows),
    "code fence": lambda rows: f"```csv\n{as_text(rows)}```\n",
    "markdown": lambda rows: as_text([[None, *r, None] for r in CELLS["rule"](rows)], "|"),
    "psql": lambda rows: as_text([rows[0], ["---+---"], *rows[1:], ["(40 rows)"]], "|"),
}


def lines(records, **options):
    return "".join(json.dumps(record, default=str, **options) + "\n" for record in records)


JSON = {
    "lines": lines,
    "windows": lambda records: (
        "\ufeff" + lines(records, ensure_ascii=False).replace("\n", "\r\n\r\n")
    ),
    "old mac": lambda records: lines(records).replace("\n", "\r"),
    "closing commas": lambda records: lines(records).replace("\n", ",\n"),
    "indented": lambda records: lines(records, indent=2),
    "array": lambda records: json.dumps(records, default=str),
    "indented array": lambda records: json.dumps(records, default=str, indent=2) + "\n",
    "reversed keys": lambda records: lines(dict(reversed(each.items())) for each in records),
    "all as text": lambda records: lines({k: str(v) for k, v in each.items()} for each in records),
    "nan": lambda records: lines(each | {"spare": float("nan")} for each in records),
}


def as_sheet(rows, before=None, **options):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy", **options}) as workbook:
        if before:
            before(workbook)
        sheet = workbook.add_worksheet("Data")
        sheet.activate()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)
    return content.getvalue()


def hidden(workbook):
    sheet = workbook.add_worksheet("Lookups")
    sheet.write_row("A1", ["code", "name"])
    sheet.write_row("A2", [1, "one"])
    sheet.hide()


SHEETS = {
    "dates from 1904": {"date_1904": True},
    "inline text": {"constant_memory": True},
    "notes first": {"before": lambda book: book.add_worksheet().write_column("A1", ["By", "Ann"])},
    "hidden sheet first": {"before": hidden},
}


def rows_of(kind):
    return [TABLES[kind].columns, *map(list, TABLES[kind].rows())]


@cache
def expected(kind):
    return answer(kind, TABLES[kind])


def changes(kind, form):
    return form == "clean" or CELLS[form](rows_of(kind)) != rows_of(kind)


CHANGED = [(kind, form) for kind in TABLES for form in CELLS if changes(kind, form)]


@pytest.mark.parametrize(("kind", "form"), CHANGED)
def test_cells_in_delimited_text(save, kind, form):
    rows = CELLS[form](rows_of(kind))
    assert answer(kind, save(as_text(rows))) == expected(kind)


@pytest.mark.parametrize("form", CELLS)
def test_cells_in_a_sheet(save, form):
    rows = CELLS[form](rows_of("customers"))
    assert answer("customers", save(as_sheet(rows), "input.xlsx")) == expected("customers")


@pytest.mark.parametrize("form", TEXTS)
@pytest.mark.parametrize("kind", TABLES)
def test_delimited_text(save, kind, form):
    assert answer(kind, save(TEXTS[form](rows_of(kind)))) == expected(kind)


@pytest.mark.parametrize("form", JSON)
@pytest.mark.parametrize("kind", TABLES)
def test_json(save, kind, form):
    path = save(JSON[form](TABLES[kind].to_dicts()), "input.json")
    assert answer(kind, path) == expected(kind)


@pytest.mark.parametrize("form", SHEETS)
@pytest.mark.parametrize("kind", TABLES)
def test_workbooks(save, kind, form):
    assert answer(kind, save(as_sheet(rows_of(kind), **SHEETS[form]))) == expected(kind)


def messy(kind):
    """Many forms at once, and long enough to be cut between executors."""
    rows = rows_of(kind)
    rows = [*rows[:5], *[[]] * 3000, *rows[5:]]
    last = [european(cell) if type(cell) is float else cell for cell in totals(rows)]
    for form in ("euros", "dots", "padding", "header in words"):
        rows = CELLS[form](rows)
    rows = CELLS["title"](CELLS["footnotes"]([*rows, last])) + [padded(rows)] * 2000
    return "\ufeff" + as_text(rows, ";").replace("\n", "\r\n")


@pytest.mark.parametrize("kind", TABLES)
def test_many_forms_at_once(save, engine, kind):
    assert answer(kind, save(messy(kind)), engine=engine) == expected(kind)


def test_shards_of_json_and_sheets(save, engine):
    records = TABLES["orders"].to_dicts()
    texts = (JSON[form](records) for form in ("windows", "indented", "array"))
    for content in *texts, as_sheet(rows_of("orders")):
        assert answer("orders", save(content), engine=engine) == expected("orders")


COMMANDS = {
    "orders": "itemsets --basket order_id --item item --quantity quantity --min-count 2",
    "ratings": "recommend --user user_id --item item_id --rating rating --time day",
    "edges": "communities --epsilon 0.6",
    "customers": "segments --k 2",
    "decisions": "actions --target churn --undesired yes --desired no --flexible plan,fee",
}


@pytest.mark.parametrize("kind", TABLES)
def test_commands_take_the_same_files(save, kind):
    def run(path, *options):
        name, *arguments = COMMANDS[kind].split()
        done = CliRunner().invoke(app, [name, str(path), *arguments, *options])
        assert done.exit_code == 0, done.stderr
        return done.stdout.lower()

    clean = run(save(as_text(rows_of(kind))))
    assert clean.count("\n") > 1
    assert run(save(messy(kind)[1:].encode("cp1252")), "--encoding", "cp1252") == clean
    names, *body = rows_of(kind)
    assert run(save(as_text(body)), "--no-header", "--names", ",".join(names)) == clean
