"""Models to look ahead in: the protocol, and the ones that an agent reads from a table or learns."""
