"""Requirements and seeds, in queue order."""
