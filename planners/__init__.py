"""Planners, with their controllers and checkers."""
