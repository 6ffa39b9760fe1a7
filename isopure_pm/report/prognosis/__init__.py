"""The reports of survival signatures and comparisons."""
