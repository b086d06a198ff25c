"""Apprenticeship learning (Abbeel and Ng, 2004): match the demonstrator's feature expectations."""
