"""What a user of scikit-learn would write in place of the command: INPUT K OUTPUT."""

import sys

import polars as pl
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

if __name__ == "__main__":
    source, k, target = sys.argv[1:]
    table = pl.read_csv(source)
    texts = table.select(pl.col(pl.String)).columns
    encoder = make_column_transformer((OneHotEncoder(), texts), remainder=StandardScaler())
    distances = KMeans(int(k), random_state=0).fit_transform(encoder.fit_transform(table))
    found = pl.DataFrame({"segment": distances.argmin(axis=1), "distance": distances.min(axis=1)})
    found.with_row_index("id").write_parquet(target)
