"""Apprenticeship learning (Abbeel and Ng, 2004): matching the demonstrator's feature expectations."""
