"""One record of a run, written to W&B, JSON and HTML."""
