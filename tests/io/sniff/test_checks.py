"""What other programs write is read whole. Where it is refused, the advice works."""

import ast
import re
from datetime import datetime
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import orework as ow
from orework.engine.run import Run
from orework.io.read import Column, Role, open_source
from tests.io.sniff.samples import as_text

CARTS = [
    ["tea", "jam", "oats"],
    ["tea"],
    ["jam", "whole milk"],
    ["tea", "jam"],
    ["oats", "tea"],
    ["jam"],
]
NAMES = ["jam", "oats", "tea", "whole milk"]
NUMBERS = [[NAMES.index(item) for item in cart] for cart in CARTS]
COUNTS = np.array([[2 * (name in cart) for name in NAMES] for cart in CARTS])
LINES = [(order, item) for order, cart in enumerate(CARTS, 1) for item in cart]
ORDERS = {"basket": "order", "item": "item"}


def counts(data, **options):
    table = ow.frequent_itemsets(data, min_count=1, **options).table
    return {frozenset(map(str, items)): count for items, count in table["items", "count"].rows()}


def rows(data, **options):
    return [tuple(cell or None for cell in row) for row in ow.extract(data, **options).table.rows()]


def advice(call, *names):
    """The values that the call's error suggests for these options: the first for each."""
    with pytest.raises(ow.InputError) as refusal:
        call()
    value = r"""\[.*?\]|"[^"]*"|'[^']*'|True|False|\d+"""
    found = {name: re.search(rf"\b{name}=({value})", str(refusal.value)) for name in names}
    assert all(found.values()), refusal.value
    return {name: ast.literal_eval(match[1]) for name, match in found.items()}


def padded_frame(carts):
    return pd.DataFrame([cart + [None] * (3 - len(cart)) for cart in carts])


def r_vector(cart):
    return cart[0] if len(cart) == 1 else "c(" + ", ".join(f'"{item}"' for item in cart) + ")"


PRINTERS = {
    "list": str,
    "tuple": lambda cart: str(tuple(cart)),
    "set": lambda cart: str(set(cart)),
    "frozenset": lambda cart: str(frozenset(cart)),
    "numpy": lambda cart: np.array2string(np.array(cart), max_line_width=14),
    "numpy repr": lambda cart: repr(np.array(cart, object)),
    "numpy scalars": lambda cart: str(list(np.array(cart))),
    "postgresql": lambda cart: "{" + ",".join(f'"{i}"' if " " in i else i for i in cart) + "}",
    "spark": lambda cart: "[" + ", ".join(cart) + "]",
    "r": r_vector,
    "joined": "; ".join,
}


@pytest.mark.parametrize("printer", PRINTERS)
def test_lists_as_programs_print_them(save, tmp_path, printer):
    table = pl.DataFrame({"order": range(6), "item": map(PRINTERS[printer], CARTS)})
    table.write_parquet(tmp_path / "carts")
    for data in table, save(table.write_csv()), tmp_path / "carts":
        assert counts(data, **ORDERS) == counts(CARTS)


def test_quotes_and_numbers_in_printed_lists(save):
    carts = [["Ann's jam", 'pizza 12"', "a, b"], ["both ' and \"", "back\\slash", "é\u200dx"]]
    assert counts({"item": list(map(str, carts))}, item="item") == counts(carts)
    assert counts({"item": [str(np.array(cart)) for cart in NUMBERS]}, item="item") == counts(
        NUMBERS
    )
    for printer in "list", "tuple", "postgresql":
        assert counts(save("\n".join(map(PRINTERS[printer], CARTS)))) == counts(CARTS)
    with pytest.raises(ow.InputError, match="not a whole list"):
        counts({"item": [str(np.arange(2000))]}, item="item")


def test_joined_cells_from_a_large_catalogue(save, local_engine):
    carts = [[f"S{order}-{n}" for n in range(1 + order % 3)] for order in range(1500)]
    text = as_text([["order", "item"], *enumerate(map(",".join, carts))])
    assert counts(save(text), **ORDERS, engine=local_engine) == counts(carts)
    again = save(text + '7,"x,y"\n')
    options = advice(lambda: counts(again, **ORDERS, engine=local_engine), "item_separator")
    assert counts(again, **ORDERS, **options)[frozenset(["S7-0", "y"])] == 1


def test_baskets_that_all_hold_one_item_are_refused():
    table = {"order": range(6), "item": [" / ".join(cart) for cart in CARTS]}
    with pytest.raises(ow.InputError, match=r"(?s)All 6 baskets hold one item.*item_separator="):
        counts(table, **ORDERS)
    assert counts(table, **ORDERS, item_separator="/") == counts(CARTS)


def test_baskets_of_one_item_are_mined_on_request(save):
    items = NAMES * 6
    lines = save(as_text([["order", "item"], *enumerate(items)]))
    expected = {frozenset([name]): 6 for name in NAMES}
    with pytest.raises(ow.InputError, match='pass item_separator=""'):
        counts(lines, **ORDERS)
    assert counts(lines, **ORDERS, item_separator="") == expected
    assert counts(ow.read_orders(lines, **ORDERS, item_separator="")) == expected
    assert counts(save("\n".join(items)), separator=",", item_separator="") == expected


def test_padding_to_several_lengths_is_no_item(save, local_engine):
    padded = [cart + ["nan"] * (3 - len(cart)) for cart in CARTS]
    assert counts(save(as_text([*padded, NAMES])), engine=local_engine) == counts([*CARTS, NAMES])
    countries = [["DE", "NA"], ["NA"], ["FR", "DE", "NA"]]
    assert counts(countries, engine=local_engine)[frozenset(["NA"])] == 3


@pytest.mark.parametrize("margin", ["All", "Grand Total"])
def test_the_margins_of_a_pivot_table_are_no_item_and_no_basket(save, margin):
    lines = pd.DataFrame(LINES, columns=["order", "item"])
    table = pd.crosstab(lines["order"], lines["item"], margins=True, margins_name=margin)
    assert counts(save(table.to_csv()), basket="order", layout="one-hot") == counts(CARTS)
    bought = table.iloc[:-1].assign(**{margin: [1, 0] * 3})
    assert counts(save(bought.to_csv()), basket="order")[frozenset([margin])] == 3


def test_counts_with_decimal_commas(save):
    text = pd.DataFrame(COUNTS / 4, columns=NAMES).to_csv(sep=";", decimal=",", index=False)
    assert counts(save(text), layout="one-hot") == counts(CARTS)


def test_brackets_that_hold_no_list(save):
    tagged = [(order, f"[A] {item} [new]") for order, item in LINES]
    assert (
        counts(save(as_text([["order", "item"], *tagged])), **ORDERS)[frozenset([tagged[0][1]])]
        == 4
    )
    with pytest.raises(ow.InputError, match="is not a list"):
        counts({"item": [str(dict.fromkeys(cart, 2)) for cart in CARTS]}, item="item")


def test_a_matrix_under_the_numbers_of_its_columns(save):
    ring = np.roll(np.eye(6, dtype=int), 1, axis=0)
    path = save(pd.DataFrame(ring + ring.T).to_csv(index=False))
    for layout in None, "matrix":
        assert ow.find_communities(path, layout=layout).summary.counts["edges"] == 6


def test_a_later_header_above_words(tmp_path):
    (tmp_path / "a.csv").write_text("ann,tea\nann,jam\nbob,tea\n")
    (tmp_path / "b.csv").write_text("user,item\nbob,jam\ncy,tea\n")
    with pytest.raises(ow.InputError, match=r"b\.csv begins with the header"):
        counts(tmp_path, basket="column_1", item="column_2")
    found = counts(tmp_path, basket="user", item="item", names=["user", "item"])
    assert found == {frozenset(["tea"]): 3, frozenset(["jam"]): 2, frozenset(["tea", "jam"]): 2}


def test_lines_above_the_rows_that_skip_rows_leaves_out(save):
    spmf = save("# Shop\n@CONVERTED_FROM_ARFF\n@ITEM=1=tea\n1 2\n1\n")
    assert counts(spmf, **advice(lambda: counts(spmf), "skip_rows")) == counts([["1", "2"], ["1"]])
    graph = save("4\n5\n1 2\n2 3\n3 4\n4 1\n1 3\n")
    options = advice(lambda: ow.find_communities(graph), "skip_rows")
    assert len(ow.find_communities(graph, **options)) == 4
    rows = "".join(f"r{at} {order} {item[-3:]}\n" for at, (order, item) in enumerate(LINES, 1))
    unquoted = save("order item\n" + rows)
    with pytest.raises(ow.InputError, match=r"skip_rows=1 and names=\['row', 'order', 'item'\]"):
        counts(unquoted, **ORDERS)
    found = counts(unquoted, **ORDERS, skip_rows=1, names=["row", "order", "item"])
    assert found[frozenset(["tea", "jam"])] == 2


def test_items_that_are_only_flags_are_refused():
    with pytest.raises(ow.InputError, match="which are flags"):
        counts({"order": np.arange(60) // 2, "item": ["yes", "no"] * 30}, **ORDERS)
    with pytest.raises(ow.InputError, match="rows of flags"):
        counts((COUNTS // 2).tolist())


@pytest.mark.parametrize("filler", ["NaN", "nan", "None", "NA", "-", "-1"])
def test_padding_is_no_item(save, local_engine, filler):
    padded = [cart + [filler] * (3 - len(cart)) for cart in CARTS]
    for data in save(as_text(padded)), padded, np.array(padded):
        assert counts(data, engine=local_engine) == counts(CARTS)
    assert frozenset([filler]) in counts(padded, null_values=[])


def test_an_item_called_na_is_no_padding():
    assert counts([["tea", "NA"], ["NA", "jam"]])[frozenset(["NA"])] == 2
    assert counts([["tea", "NA"], ["jam"]])[frozenset(["NA"])] == 1


@pytest.mark.parametrize("carts", [CARTS, NUMBERS])
def test_a_padded_table_of_pandas(save, carts):
    frame = padded_frame(carts)
    assert counts(frame) == counts(carts)
    for options in {}, {"index": False}, {"header": False, "index": False, "na_rep": "NaN"}:
        assert counts(save(frame.to_csv(**options))) == counts(carts)


def test_crosses_and_a_saved_series(save):
    crosses = as_text([NAMES, *np.where(COUNTS, "x", "")])
    assert counts(save(crosses)) == counts(save(pd.Series(CARTS).to_csv())) == counts(CARTS)


def test_a_table_of_counts(save):
    table = pd.DataFrame(COUNTS, columns=NAMES)
    assert counts(table) == counts(save(table.to_csv())) == counts(CARTS)
    for ids in range(6), [f"A{n}" for n in range(6)]:
        named = table.set_axis(pd.Index(ids, name="order")).reset_index()
        for data in named, save(named.to_csv(index=False)):
            assert counts(data, basket="order") == counts(CARTS)
            options = advice(lambda: counts(data), "layout", "basket")  # noqa: B023
            assert counts(data, **options) == counts(CARTS)


@pytest.mark.parametrize("form", [np.array, lambda m: m > 0, sparse.csr_matrix, sparse.coo_array])
def test_matrices(form):
    assert counts(form(COUNTS)) == counts(NUMBERS)
    wide = np.hstack([COUNTS, COUNTS[::-1]]) // 2
    users, items = wide.nonzero()
    expected = ow.fit_recommender({"user": users, "item": items}).recommend().table
    assert ow.fit_recommender(form(wide)).recommend().table.equals(expected)


def test_arrays_of_rows():
    triples = np.array([[11, 7, 5], [11, 8, 4], [12, 7, 5], [13, 9, 1]])
    table = pl.DataFrame(triples, ["user", "item", "rating"])
    assert (
        ow.fit_recommender(triples)
        .recommend()
        .table.equals(ow.fit_recommender(table).recommend().table)
    )
    options = advice(lambda: ow.fit_recommender(COUNTS), "layout")
    assert ow.fit_recommender(COUNTS, **options).summary.counts["users"] == 6
    points = np.array([[0, 0.5], [1, 0], [9, 9.5], [8, 9]])
    first, second, third, fourth = ow.find_segments(points, k=2).table["segment"]
    assert first == second != third == fourth


@pytest.mark.parametrize("header", ["door,roof\n", ""])
def test_attributes(save, header):
    path = save(header + "red,blue\nblue,red\nred,red\nred,blue\n")
    found = counts(path, **advice(lambda: counts(path), "layout"))
    assert found[frozenset(["door=red" if header else "column_1=red"])] == 3


def test_a_table_of_itemsets_is_refused(save):
    mined = pd.DataFrame({"support": [0.5, 0.3], "itemsets": [frozenset("a"), frozenset("ab")]})
    for table in mined, save(mined.to_csv()), ow.frequent_itemsets(CARTS, min_count=1).table:
        with pytest.raises(ow.InputError, match=r"table of itemsets.*\nPass the baskets"):
            ow.association_rules(table)


@pytest.mark.parametrize(
    ("start", "name"),
    [
        (b"% shop\n@RELATION shop\n@attribute tea {t}\n", "ARFF"),
        (b"1 2 -1 3 -1 -2\n", "SPMF"),
        (b"1 3:1 7:0.5 9:1\n", "LIBSVM"),
        (b"Obj\x01\x04", "Avro"),
        (b"-- MySQL dump 10.13\n", "SQL dump"),
    ],
)
def test_formats_that_announce_themselves(save, start, name):
    with pytest.raises(ow.InputError, match=name):
        counts(save(start))


def test_the_names_of_spmf(save):
    path = save("@CONVERTED_FROM_TEXT\n@ITEM=0=jam\n@ITEM=1=oats\n" + as_text(NUMBERS, " "))
    assert counts(path, **advice(lambda: counts(path), "skip_rows")) == counts(NUMBERS)


@pytest.mark.parametrize("plain_rows", [0, 20_000])
def test_quotes_escaped_with_a_backslash(save, local_engine, plain_rows):
    text = "n,item\n" + "0,tea\n" * plain_rows + '1,"pizza 12\\""\n2,"7\\" vinyl"\n3,"a\\\\b,"\n'
    found = ow.extract(save(text), engine=local_engine)
    assert found.table["item"][-3:].to_list() == ['pizza 12"', '7" vinyl', "a\\b,"]
    assert found.summary.reading["escape"] == "\\"


def test_a_backslash_before_a_quote_is_not_always_an_escape(save):
    table = pl.DataFrame({"n": ["1", "2"], "text": ["C:\\a,b\\", '{"a": "\\"x\\""}']})
    assert rows(save(table.write_csv())) == table.rows()


def test_a_stray_quote_does_not_merge_rows(save):
    path = save('order\titem\n1\t"Jaws\n1\tcola\n2\tpipe 2"\n')
    options = advice(lambda: rows(path), "quote")
    assert rows(path, **options) == [("1", '"Jaws'), ("1", "cola"), ("2", 'pipe 2"')]
    assert len(rows(path, quote='"')) == 1


@pytest.mark.parametrize("last", ["Total,2\n", "Total,1\nTotal,2\nTotal,9\n", "Sum,\n"])
def test_a_customer_called_total_stays(save, last):
    assert len(rows(save("customer,product\nBP,1\nBP,3\nShell,4\n" + last))) == 3 + last.count("\n")


def test_totals_are_added_up_over_the_whole_file(save, local_engine):
    text = "id,spend\n" + "".join(f"C{n},1.25\n" for n in range(3000))
    found = ow.extract(save(text + "Total,3750\n"), engine=local_engine)
    assert (len(found), found.summary.left_out) == (3000, {"totals row": 1})
    path = save(text + "Total,3800\nSource: CRM,\n")
    options = advice(lambda: rows(path, engine=local_engine), "skip_footer")
    assert len(rows(path, **options, engine=local_engine)) == 3000
    assert len(rows(path, skip_footer=0)) == 3002


def test_rows_at_the_top_are_not_dropped_on_a_guess(save):
    assert rows(save("name\n" + "whole milk\n" * 20)) == [("whole milk",)] * 20
    assert len(rows(save("a,b\nx,y\n1,2\n3,4\n5,6\n"))) == 4
    assert rows(save("# of,item\nann,tea\nbob,jam\n")) == [("ann", "tea"), ("bob", "jam")]
    path = save("# 2 pencil,7\npen,8\nink,9\n")
    assert len(rows(path, **advice(lambda: rows(path), "skip_rows"))) == 2
    assert len(rows(path, skip_rows=0)) == 3
    path = save("guest,12,2.5\n7,30,1.5\n8,41,3.5\n")
    assert len(rows(path, **advice(lambda: rows(path), "header"))) == 3
    assert ow.extract(save("a,b\n1,2\n,\n3,4\n")).summary.left_out == {"empty row": 1}


def test_the_tables_of_r(save):
    text = '"order" "item"\n' + "".join(f'"{n}" {o} "{i}"\n' for n, (o, i) in enumerate(LINES, 1))
    assert counts(save(text), **ORDERS) == counts(CARTS)
    path = save('"","user","country"\n"1",NA,"NA"\n"2","ann",NA\n')
    assert rows(path) == [("1", None, "NA"), ("2", "ann", None)]
    assert rows(path, null_values=['"NA"']) == [("1", "NA", None), ("2", "ann", "NA")]


@pytest.mark.parametrize("word", ["NA", "NULL", "\\N"])
def test_a_word_among_figures_is_missing_in_every_column(save, local_engine, word):
    path = save(as_text([["order", "item"], *LINES, (word, "tea"), (1, word)]))
    assert counts(path, **ORDERS, engine=local_engine) == counts(CARTS)
    assert rows(path)[-1] == ("1", word)


def test_namibia_stays_beside_missing_figures(save):
    path = save("order,item\n1,DE\n1,NA\n2,FR\nNA,FR\n")
    assert counts(path, **ORDERS)[frozenset(["DE", "NA"])] == 1


def boxed(table):
    rule, (header, *body) = "+-----+-----+\n", table.to_csv(index=False, sep="|").splitlines()
    return f"{rule}|{header}|\n{rule}" + "".join(f"|{row}|\n" for row in body) + rule


# The ways in which a table comes to have a column of row labels, or a frame.
SAVERS = {
    "saved twice": lambda table: table.reset_index(names="Unnamed: 0").to_csv(),
    "reset index": lambda table: table.reset_index().to_csv(index=False),
    "r without quotes": lambda table: table.set_axis(table.index + 1).to_csv(sep="\t")[1:],
    "json": lambda table: table.set_axis(table.index * 2).to_json(),
    "boxed": boxed,
}
EDGES = pd.DataFrame([*combinations(range(10, 15), 2), (14, 15), (15, 16)], columns=["a", "b"])


def graph(data, **options):
    found = ow.find_communities(data, **options)
    return sorted(map(str, found.table["vertex"])), found.summary.counts["edges"]


@pytest.mark.parametrize("saver", SAVERS.values(), ids=SAVERS)
def test_row_labels_are_no_items_and_no_vertices(save, saver):
    assert graph(save(saver(EDGES))) == graph(EDGES)
    for table in pd.DataFrame(COUNTS, columns=NAMES), padded_frame(CARTS).add_prefix("V"):
        path = save(saver(table))
        repeated = ow.frequent_itemsets(path, min_count=1).summary.reading
        assert counts(path) == counts(path, **repeated) == counts(CARTS)


def test_row_numbers_without_a_name(save):
    for text in EDGES.to_csv(header=False), EDGES.to_csv(index_label="edge"):
        options = advice(lambda: graph(save(text)), "source", "target")  # noqa: B023
        assert graph(save(text), **options) == graph(EDGES)
    path = save(pd.DataFrame(LINES).to_csv(header=False))
    model = ow.fit_recommender(path, **advice(lambda: ow.fit_recommender(path), "user", "item"))
    assert (model.summary.counts["users"], model.summary.counts["items"]) == (6, 4)
    for ids in range(100, 220, 3), range(718_034_063, 800_000_000, 2_049_171):
        path = save(as_text((id, row % 2, row % 3) for row, id in enumerate(ids)))
        assert ow.find_segments(path, k=2).table["id"].to_list() == list(ids)


def test_matrices_that_name_only_their_rows_or_their_columns(save):
    ring, names = np.roll(np.eye(6, dtype=int), 1, axis=0), list("abcdef")
    by_r = pd.DataFrame(ring + ring.T, range(1, 7), names).to_csv(quoting=2)
    for text in by_r, pd.DataFrame(ring + ring.T, names).to_csv(header=False):
        assert graph(save(text)) == (names, 6)


def test_a_padded_table_with_ids(save):
    table = padded_frame(CARTS).set_axis(["first", "second", "third"], axis=1)
    path = save(table.to_csv(index_label="order"))
    options = advice(lambda: counts(path, basket="order"), "header")
    assert counts(path, basket="order", layout="lines", **options) == counts(CARTS)


def test_a_column_of_joined_items_under_its_name(save):
    path = save(as_text([["items"], *([",".join(cart)] for cart in CARTS)]))
    options = advice(lambda: counts(path), "layout")
    assert counts(path, **options, header=True) == counts(CARTS)


@pytest.mark.parametrize("printer", ["list", "postgresql", "joined"])
def test_lists_in_text_are_no_vertices_and_no_rated_items(save, printer):
    neighbors = EDGES.astype(str).groupby("a")["b"].apply(lambda ids: PRINTERS[printer](list(ids)))
    assert graph(save(neighbors.to_csv())) == graph(EDGES)
    path = save(as_text([["user", "item"], *enumerate(map(PRINTERS[printer], CARTS))]))
    options = advice(lambda: ow.fit_recommender(path), "item_separator")
    assert ow.fit_recommender(path, **options).summary.counts["items"] == 6


def test_vertices_whose_names_have_marks(save):
    for edges in [("Ann", "Acme, Inc"), ("Bob", "Ann"), ("Cy", "Oak, Ltd")], [("(0, 1)", "(1, 1)")]:
        found = graph(save(as_text([["source", "target"], *edges])))
        assert found == (sorted({end for edge in edges for end in edge}), len(edges))


def test_what_holds_no_rows_of_edges_or_ratings(save):
    with pytest.raises(ow.InputError, match="hardly any rows"):
        graph(EDGES.to_numpy().T)
    with pytest.raises(ow.InputError, match="printed tuples"):
        graph(save("".join(f"({a}, {b})\n" for a, b in EDGES.to_numpy())))
    with pytest.raises(ow.InputError, match="printed as tuples"):
        counts(save("".join(f"({order},{item})\n" for order, item in LINES)))
    with pytest.raises(ow.InputError, match="is not a list"):
        counts(save("".join(f"{pair}\n" for pair in enumerate(CARTS))))
    with pytest.raises(ow.InputError, match="flags or counts, and no items"):
        ow.fit_recommender(save(as_text(np.hstack([COUNTS, COUNTS]) // 2)))


@pytest.mark.parametrize("id", ["T{}", "50{:02}"])
def test_basket_lines_that_begin_with_any_id(save, id):
    path = save(as_text([id.format(at), *cart] for at, cart in enumerate(CARTS * 2)))
    assert counts(path, **advice(lambda: counts(path), "leading_id")) == counts(CARTS * 2)


def test_counts_under_numbers_or_under_no_header(save):
    path = save(as_text(COUNTS))
    places = [[f"column_{item + 1}" for item in cart] for cart in NUMBERS]
    assert counts(path, **advice(lambda: counts(path), "layout")) == counts(places)
    path = save(pd.DataFrame(COUNTS, columns=range(70, 74)).to_csv(index_label="order"))
    options = advice(lambda: counts(path), "layout", "basket")
    assert counts(path, **options) == counts([[item + 70 for item in cart] for cart in NUMBERS])


def test_the_distinct_items_of_each_order_in_pandas():
    assert counts(pd.DataFrame(LINES).groupby(0)[1].unique()) == counts(CARTS)


def test_a_vertex_that_may_mean_none_is_reported():
    [note] = ow.find_communities([("ann", "bob"), ("bob", "NULL")]).summary.notes
    assert note.endswith("pass null_values=['NULL'].")


def test_a_word_for_none_among_numbered_ids(save, local_engine):
    path = save("user,item\n" + "".join(f"u{n},DE\n" for n in range(2000)) + "NA,FR\nu1,NA\n")
    summary = ow.fit_recommender(path, engine=local_engine).summary
    assert (summary.left_out, summary.counts["items"]) == ({"blank user": 1}, 2)
    assert not ow.fit_recommender(path, null_values=[]).summary.left_out
    path = save("user,item\n" + "".join(f"u{n},DE\n" for n in range(2000)) + "NA,FR\nann,FR\n")
    assert not ow.fit_recommender(path, engine=local_engine).summary.left_out


def test_the_note_on_an_item_that_may_mean_none():
    carts = [["tea", "NONE"], ["jam"]]
    [note] = ow.frequent_itemsets(carts, min_count=1).summary.notes
    options = {"null_values": ast.literal_eval(note.split("null_values=")[1].rstrip("."))}
    assert counts(carts, **options) == counts([["tea"], ["jam"]])


def read_column(data, role, engine, **reading):
    source = open_source(data, Run(engine), reading)
    return pl.concat(source.read({"x": Column("x", role)}).collect())["x"].to_list()


def test_words_that_stand_for_missing_numbers(local_engine):
    numbers = list(range(20))
    table = {"x": [*map(str, numbers), *["-"] * 10]}
    assert read_column(table, Role.ANY, local_engine) == numbers + [None] * 10
    table = {"x": [*map(str, numbers), *["unknown"] * 10]}
    options = advice(lambda: read_column(table, Role.ANY, local_engine), "null_values")
    assert read_column(table, Role.ANY, local_engine, **options) == numbers + [None] * 10


@pytest.mark.parametrize("kind", [str, int, float])
def test_dates_without_marks(local_engine, kind):
    days = [kind(day) for day in (19971231, 19980102, 19980103)]
    expected = [datetime(1997, 12, 31), datetime(1998, 1, 2), datetime(1998, 1, 3)]
    assert read_column({"x": days}, Role.TIME, local_engine) == expected
    assert read_column({"x": [*days, kind(7)]}, Role.TIME, local_engine)[0] == 19971231
    given = read_column({"x": [kind(31121997)]}, Role.TIME, local_engine, date_format="%d%m%Y")
    assert given == expected[:1]


def test_the_text_of_hive(save):
    path = save('ann\x01"Jaws, II\x01\\N\nbob\x01tea\x01x\n', "000000_0")
    assert rows(path) == [("ann", '"Jaws, II', None), ("bob", "tea", "x")]
    path = save("".join(f"{n}\x01" + "\x02".join(cart) + "\n" for n, cart in enumerate(CARTS)))
    assert counts(path, basket="column_1", item="column_2") == counts(CARTS)


def test_a_header_in_only_some_files(save, tmp_path):
    save("1,10\n2,11\n", "a.csv")
    save("user,item\n3,10\n", "b.csv")
    for _ in range(2):
        found = rows(tmp_path, **advice(lambda: rows(tmp_path), "names"))
        assert sorted(found) == [("1", "10"), ("2", "11"), ("3", "10")]
        (tmp_path / "b.csv").rename(tmp_path / "0.csv") if (tmp_path / "b.csv").exists() else None


def test_later_files_of_text_are_checked(save, tmp_path):
    save("id\nann\n", "a.csv")
    save("id,y\nbob,5\n", "b.csv")
    assert rows(tmp_path) == [("ann", None), ("bob", "5")]
    save(as_text(CARTS), "a.csv")
    for other, message in [(as_text(CARTS, ";"), "has the separator ';'"), ('{"a": 1}', "is JSON")]:
        save(other, "b.csv")
        with pytest.raises(ow.InputError, match=message):
            counts(tmp_path)


def test_later_files_of_basket_lines(save, tmp_path):
    save(as_text(NUMBERS, " "), "a.txt")
    save("2\n", "b.txt")
    assert counts(tmp_path) == counts([*NUMBERS, [2]])
    save("read me\n", "b.txt")
    options = advice(lambda: counts(tmp_path), "header")
    assert counts(tmp_path, **options) == counts([*NUMBERS, ["read", "me"]])
    save(as_text(CARTS), "a.txt")
    save("whole milk\n", "b.txt")
    assert counts(tmp_path) == counts([*CARTS, ["whole milk"]])


REPEATED = [
    (
        "Sales\n\norder;item;n\n1;tea;1,5\n1;jam;2\nNA;jam;1\nTotal;;4,5\n",
        ORDERS | {"quantity": "n"},
    ),
    ("# shop\ntea,jam,NaN\ntea,NaN,NaN\noats,tea,jam\n", {}),
    (padded_frame(CARTS).to_csv(), {}),
    (pd.DataFrame(COUNTS, columns=NAMES).to_csv(), {}),
    (as_text([["order", "item"], *enumerate(map(str, CARTS))], "\t"), ORDERS),
    (as_text([["|".join(cart)] for cart in CARTS], quoting=1), {}),
]


@pytest.mark.parametrize(("text", "columns"), REPEATED, ids=range(len(REPEATED)))
def test_the_summary_repeats_the_read(save, text, columns):
    path = save(text)
    first = ow.frequent_itemsets(path, min_count=1, **columns)
    options = first.summary.reading
    assert {"layout", "separator", "header", "skip_rows", "skip_footer"} <= options.keys()
    assert counts(path, **columns, **options) == counts(path, **columns)
    assert f'layout="{options["layout"]}"' in repr(first.summary)
