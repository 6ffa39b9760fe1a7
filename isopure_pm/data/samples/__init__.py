"""What is known of the samples: IDs, joins, labels and outcomes."""
