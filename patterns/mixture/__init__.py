"""The paper's predictor: a gated mixture of experts."""
