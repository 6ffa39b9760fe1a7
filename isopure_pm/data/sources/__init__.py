"""The conventions of each portal and program that users download from, a file each."""
