"""The experiments of Abbeel and Ng, "Apprenticeship Learning via Inverse Reinforcement Learning" (2004)."""
