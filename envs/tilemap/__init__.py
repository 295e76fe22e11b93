"""Any map of square cells with a start and a goal."""
