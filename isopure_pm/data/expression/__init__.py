"""From a grid of cells to a checked expression matrix."""
