"""The report of a test for differential expression."""
