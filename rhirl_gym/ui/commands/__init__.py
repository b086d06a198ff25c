"""One module for each `rhirl` command. Each imports its heavy parts only when it runs."""
