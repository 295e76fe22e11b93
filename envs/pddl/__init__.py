"""Domain files with PDDL rules: tile worlds, and scenes that are read fact by fact."""
