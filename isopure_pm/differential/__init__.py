"""Which genes differ in the cancer cells between two groups. docs/differential.md has the method."""
