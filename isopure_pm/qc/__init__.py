"""Quality control: metrics of each sample, one table of limits, and one kind of verdict."""
