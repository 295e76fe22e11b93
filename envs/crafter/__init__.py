"""Crafter: all 14 achievements from one picture of the map."""
