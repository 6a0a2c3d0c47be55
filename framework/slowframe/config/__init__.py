"""From Hydra's config to typed settings and to the parts that they name."""
