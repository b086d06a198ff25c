"""Models for environments that offer none: read from a transition table, or learned from experience."""
