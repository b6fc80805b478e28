"""Rank, match and accumulate: one way through, for every protocol and geometry."""
