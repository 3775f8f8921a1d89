"""Lanes, wire formats, the built-in agent, agent CLIs and scripts."""
