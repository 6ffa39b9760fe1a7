"""NUTS and Laplace's method on a declared PyMC model, compiled once for all tumours."""
