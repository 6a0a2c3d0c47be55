"""One clean cycle from a repeating motion: period, phase, vote and cycle statistics."""
