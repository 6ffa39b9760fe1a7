"""The files of a biomarker discovery."""
