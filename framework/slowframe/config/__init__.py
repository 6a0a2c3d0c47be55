"""From Hydra's config to checked values and objects."""
