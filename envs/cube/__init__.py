"""The 3x3x3 cube."""
