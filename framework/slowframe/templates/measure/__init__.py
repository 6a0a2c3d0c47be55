"""Figures that are taken along the cycles."""
