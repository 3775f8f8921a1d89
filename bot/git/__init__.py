"""Commits, workspaces, bundles and trial merges."""
