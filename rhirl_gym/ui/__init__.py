"""The command line, the pygame window and the plots."""
