"""A network that does the work of a lookahead, where actions have too many parts to try them."""
