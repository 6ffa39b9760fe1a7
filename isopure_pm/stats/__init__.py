"""Numerical methods that know nothing of tumours."""
