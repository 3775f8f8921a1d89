"""Where untrusted commands run, and what they may reach."""
