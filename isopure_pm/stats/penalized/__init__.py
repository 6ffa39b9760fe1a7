"""Penalised regression paths on plain arrays."""
