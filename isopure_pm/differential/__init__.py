"""What differs in the cancer cells between groups, or along a number. docs/differential.md has the method."""
