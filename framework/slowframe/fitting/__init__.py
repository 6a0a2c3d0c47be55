"""What per-clip LightningModules share."""
