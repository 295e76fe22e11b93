"""MiniGrid: walls, lava, keys, doors and the goal, on the `minigrid` package."""
