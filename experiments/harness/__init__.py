"""What every kind of experiment shares: Hydra, run folders, resuming, sweeps and tables."""
