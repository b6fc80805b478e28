"""Thresholds, curves, confusion and errors. All read one lane of the match table, so they agree."""
