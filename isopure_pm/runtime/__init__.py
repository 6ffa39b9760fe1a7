"""What the machine allows: memory, cores, caches and a cluster."""
