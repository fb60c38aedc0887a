"""The scikit-learn estimator."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import orework as ow
from orework.sklearn import Segmenter
from tests.segments import oracle
from tests.segments.samples import blobs, customers


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    check_estimator(Segmenter(max_k=3))


def test_it_gives_what_find_segments_does_on_a_mixed_table():
    table = customers(300).drop("id")
    model = Segmenter(4, scale="standard").fit(table.to_pandas())
    found = ow.find_segments(table, k=4, scale="standard")
    assert (
        model.labels_.tolist() == model.predict(table).tolist() == found.table["segment"].to_list()
    )
    points = oracle.encode(table)
    centers = np.array([points[model.labels_ == label].mean(axis=0) for label in range(4)])
    assert model.transform(table) == pytest.approx(oracle.distances(points, centers), abs=1e-6)
    assert model.score(table) == pytest.approx(-found.inertia)


def test_it_feeds_a_pipeline():
    table, group = blobs(300, 4, 3)
    pipeline = make_pipeline(Segmenter(), LogisticRegression()).set_output(transform="polars")
    assert pipeline.fit(table, group).score(table, group) == 1
    assert pipeline[0].get_feature_names_out().tolist() == [
        "segmenter0",
        "segmenter1",
        "segmenter2",
    ]
