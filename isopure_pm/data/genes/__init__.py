"""Gene IDs and symbols."""
