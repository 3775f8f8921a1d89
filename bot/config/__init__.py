"""The repository's settings."""
