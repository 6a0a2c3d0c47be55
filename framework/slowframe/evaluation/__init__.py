"""Holding frames out, data set layouts, scoring, and the benchmarks' measures."""
