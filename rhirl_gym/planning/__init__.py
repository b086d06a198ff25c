"""Lookahead, soft backups and rollouts over any model. Nothing here knows a domain."""
