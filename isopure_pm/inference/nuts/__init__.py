"""NUTS and Laplace's method on a declared PyMC model."""
