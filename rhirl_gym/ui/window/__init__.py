"""The pygame window: recording, correcting and watching."""
