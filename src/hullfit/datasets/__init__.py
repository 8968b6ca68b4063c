"""Generated data, and public scenes to try."""
