"""Before anything is solved: mend the input, set junk samples aside, or refuse. docs/checks.md lists how."""
