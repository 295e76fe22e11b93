"""Crafter's rules, its task-and-motion planner, and the two controllers that ground a map for it."""
