"""The paper's whole-picture baselines (appendix D)."""
