"""Finding the period and the phase of every sample."""
