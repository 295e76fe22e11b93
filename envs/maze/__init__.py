"""Drawn, printed and photographed mazes."""
