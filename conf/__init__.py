"""Hydra's config groups, a folder a kind."""
