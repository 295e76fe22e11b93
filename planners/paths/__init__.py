"""Shortest paths on tile maps."""
