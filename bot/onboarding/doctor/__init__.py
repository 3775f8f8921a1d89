"""The checks behind `autodev doctor`."""
