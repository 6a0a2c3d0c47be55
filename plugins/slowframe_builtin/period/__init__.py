"""Period estimators for (N, D) signals."""
