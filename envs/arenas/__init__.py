"""Other packages' environments, unchanged, as episodes to play and to score."""
