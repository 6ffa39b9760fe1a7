"""Which samples may be scored, and what travels with profiles into the results made from them."""
