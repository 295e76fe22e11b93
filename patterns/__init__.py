"""Pattern libraries and their predictors."""
