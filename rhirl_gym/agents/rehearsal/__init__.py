"""Rehearsal: what the demonstrations were for, where to practise, and the search for weights that match."""
