"""JSON and YAML files, read with the places of their problems."""
