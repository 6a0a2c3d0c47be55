"""Frames with their times and colour tags, in and out."""
