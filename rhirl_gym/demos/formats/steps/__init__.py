"""The one path from a table of steps to episodes. CSV, JSON and NumPy files are each made such a table first."""
