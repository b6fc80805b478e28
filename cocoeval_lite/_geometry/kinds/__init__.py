"""A module for each geometry."""
