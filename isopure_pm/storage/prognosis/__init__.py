"""The files of survival signatures and comparisons."""
