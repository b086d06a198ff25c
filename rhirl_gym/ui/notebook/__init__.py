"""The recorder in a notebook's cell."""
