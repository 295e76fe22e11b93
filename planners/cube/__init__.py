"""The 3x3x3 cube: its geometry, its legality, a solver, and controllers."""
