"""What a user of the peers would write in place of a command: TASK INPUT MIN_COUNT OUTPUT."""

import sys

import polars as pl


def itemsets(lines, min_count):
    import numpy as np
    import rusket
    from scipy import sparse

    rows, columns = (lines[column].rank("dense").to_numpy() - 1 for column in ["basket", "item"])
    matrix = sparse.csr_matrix((np.ones(len(lines), bool), (rows, columns)))
    names = lines["item"].unique().sort().cast(pl.String).to_list()
    support = (min_count - 0.5) / matrix.shape[0]
    return pl.from_pandas(rusket.fpgrowth(matrix, min_support=support, column_names=names))


def rules(lines, min_count):
    import fim

    baskets = [*lines.group_by("basket").agg("item")["item"].to_list(), []]
    found = fim.fpgrowth(baskets, "r", supp=-min_count, conf=80, mode="o", zmin=2, report="acl")
    names = ["consequent", "antecedent", "count", "confidence", "lift"]
    return pl.DataFrame(found, names, orient="row")


if __name__ == "__main__":
    task, source, min_count, target = sys.argv[1:]
    mine = {"itemsets": itemsets, "rules": rules}[task]
    mine(pl.read_csv(source, infer_schema_length=100_000), int(min_count)).write_parquet(target)
