"""The steps that need the forge or a person."""
