"""The forge on this machine."""
