"""A small sample repository, and recorded answers that stand in for the models."""
