"""Readers name crops."""
