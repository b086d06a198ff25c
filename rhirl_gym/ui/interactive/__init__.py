"""What the window and the notebook share: players that are driven by key names and time, and their pictures."""
