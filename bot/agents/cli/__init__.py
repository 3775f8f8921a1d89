"""Agents that are programs of their own, run inside our sandbox."""
