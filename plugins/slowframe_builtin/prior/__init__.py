"""The prior: the network that weighs candidates, the scenes it learns from, and its weights."""
