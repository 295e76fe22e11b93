"""Our predictor for tiles and cubies: a posterior over learned tuples."""
