"""Folding the cycles into one."""
