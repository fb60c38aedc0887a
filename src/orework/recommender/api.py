"""The public functions of the recommender miner."""

from orework.recommender.evaluation import Evaluation, evaluate_recommender
from orework.recommender.model import Recommender, fit_recommender

__all__ = ["Evaluation", "Recommender", "evaluate_recommender", "fit_recommender"]
