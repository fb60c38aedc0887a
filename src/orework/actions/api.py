"""The public functions of the actions miner."""

from orework.actions.classification import ClassificationRules, classification_rules
from orework.actions.rules import ActionRules, action_rules

__all__ = ["ActionRules", "ClassificationRules", "action_rules", "classification_rules"]
