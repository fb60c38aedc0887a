"""From rows of users and items to each user's encoded ratings."""
