"""The tasks, each a function from settings to results."""
