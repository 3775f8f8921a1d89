"""Checking and writing the files that people edit: the config, the backlog and graphs."""
