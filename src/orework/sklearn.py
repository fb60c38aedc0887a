"""`find_segments` as a scikit-learn estimator. It needs the extra `orework[sklearn]`."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

try:
    from sklearn.base import (
        BaseEstimator,
        ClassNamePrefixFeaturesOutMixin,
        ClusterMixin,
        TransformerMixin,
    )
    from sklearn.utils import Tags, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        'The estimator needs scikit-learn.\nRun: pip install "orework[sklearn]"'
    ) from error

from orework.io.read.frames import in_memory
from orework.segments.api import find_segments
from orework.segments.params import ColumnParams, FitParams, Names, WeightOptions

__all__ = ["Segmenter"]


class Segmenter(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """K-means that scales its own input, which may hold categories, dates and missing values.

    As is usual in scikit-learn, every column is used: drop the ids first. `n_clusters` and
    `random_state` are the `k` and `seed` of `find_segments`, and the other options are its own.

    Attributes:
        segments_: The `Segments` that were found.
        labels_: The segment of each row.
        inertia_: The sum of their squared distances.
        n_iter_: The number of steps.

    Examples:
        >>> Segmenter(2).fit([[1, 5], [2, 5], [3, 6], [50, 9]]).predict([[60, 9]]).tolist()
        [1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_k: int = FitParams.max_k,
        scale: str = ColumnParams.scale,
        weights: WeightOptions | None = None,
        categories: Names = None,
        log: Names = None,
        max_iter: int = FitParams.max_iter,
        tol: float = FitParams.tol,
        random_state: int | np.random.RandomState | None = FitParams.seed,
        threads: int | None = None,
    ) -> None:
        self.n_clusters, self.max_k, self.max_iter, self.tol = n_clusters, max_k, max_iter, tol
        self.scale, self.weights, self.categories, self.log = scale, weights, categories, log
        self.random_state, self.threads = random_state, threads

    def fit(self, X: ArrayLike, y: object = None) -> Self:  # noqa: N803
        """Find the segments of the rows of an array, or of a pandas or Polars table."""
        table, options = self._table(X, reset=True), self.get_params()
        k, seed = options.pop("n_clusters"), options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31)
        if isinstance(k, int) and k > len(table):
            raise ValueError(f"n_samples={len(table)} should be >= n_clusters={k}.")
        self.segments_ = found = find_segments(
            table, columns=table.columns, k=k, seed=seed, **options
        )
        self.labels_, self.inertia_ = found.table["segment"].to_numpy(writable=True), found.inertia
        self.n_iter_, self._n_features_out = found.summary.counts["steps"], found.k
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:  # noqa: N803
        """The segment of each row."""
        check_is_fitted(self)
        found = self.segments_.predict(self._table(X, reset=False))
        return found.table["segment"].to_numpy(writable=True)

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:  # noqa: N803
        """The distance of each row from each segment's centre."""
        check_is_fitted(self)
        return self.segments_._distances(self._table(X, reset=False))

    def score(self, X: ArrayLike, y: object = None) -> float:  # noqa: N803
        """Minus the sum of the rows' squared distances from their nearest centres."""
        check_is_fitted(self)
        return -float(
            np.square(self.segments_._distances(self._table(X, reset=False)).min(axis=1)).sum()
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _table(self, data: ArrayLike, *, reset: bool) -> pl.DataFrame:
        """A table keeps its types. Anything else is checked as scikit-learn checks numbers."""
        if hasattr(data, "columns"):
            validate_data(self, data, reset=reset, skip_check_array=True)
            frame = in_memory(data)
            table = frame.select(frame.columns)
        else:
            array = validate_data(
                self,
                data,
                reset=reset,
                dtype=[np.float64, np.float32],
                ensure_all_finite="allow-nan",
            )
            table = pl.DataFrame(array, orient="row")
        places = [f"x{place}" for place in range(table.width)]
        names: Sequence[str] = getattr(self, "feature_names_in_", places)
        return pl.DataFrame(dict(zip(names, table, strict=True)))
