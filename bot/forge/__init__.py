"""Where pull requests and decisions live."""
