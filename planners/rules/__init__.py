"""Shortest plans for any `Rules`."""
