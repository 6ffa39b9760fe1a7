"""What the tissue model does before and after it solves."""
