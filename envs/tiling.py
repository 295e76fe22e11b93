"""Cut an array into a grid of equal cells, and put one together from them."""

import numpy as np


def split_cells(whole: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, height, width, ...) from (rows * height, columns * width, ...)."""
    return whole.reshape(rows, len(whole) // rows, columns, -1, *whole.shape[2:]).swapaxes(1, 2)


def join_cells(cells: np.ndarray) -> np.ndarray:
    """The inverse of `split_cells`."""
    rows, columns, height, width, *rest = cells.shape
    return cells.swapaxes(1, 2).reshape(rows * height, columns * width, *rest)
