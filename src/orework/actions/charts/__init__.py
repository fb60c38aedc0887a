"""What a report shows of action rules, their validation, advice, and classification rules."""
