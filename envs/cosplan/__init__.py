"""The CoSPlan benchmark: its tasks, their generator, and loaders for published items."""
