"""The pure engine: it folds events and names the next work."""
