"""The entries of the built-in models."""
