"""Finding out how a project is set up, tested and linted."""
