"""PDDL as one more kind of rules, with Fast Downward as its parser and planner."""
