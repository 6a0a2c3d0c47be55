"""Footage as signals, and operations on signals."""
