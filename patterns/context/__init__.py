"""Our predictor for maps without tiles: label probabilities from a cell's surroundings."""
