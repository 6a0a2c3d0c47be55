"""Optimisers. Each entry is called with the parameters and the learning rate."""
