"""Every file that we write."""
