"""What users hold and call. Thin, and the only layer that knows all the others."""
