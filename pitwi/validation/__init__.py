"""Reading plans from text, and checking them against a picture."""
