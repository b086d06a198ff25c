"""Episodes, their file formats, and scripted demonstrators."""
