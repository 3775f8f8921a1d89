"""Running tests and judging the results."""
