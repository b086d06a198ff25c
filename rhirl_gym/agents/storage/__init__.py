"""Agent files: the present format, and a reader for each earlier one."""
