"""Sokoban: a domain file with PDDL rules, and a benchmark on level files."""
