"""Votes: the ways in which the cycles become the pictures of a template."""
