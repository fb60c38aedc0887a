"""The words that the reports on rules and on advice share."""

TOPIC = "What should we change?"
COLUMNS = {
    "id": "Customer",
    "rule": "Rule",
    "action": "Action",
    "count": "Support",
    "confidence": "Confidence",
    "risk": "Risk",
    "mined_effect": "Effect at first",
    "mined_adjusted_effect": "Effect at first",
    "effect": "Raw effect, in points",
    "adjusted_effect": "Adjusted effect, in points",
    "profit": "Profit",
    "confirmed": "Held up",
}
