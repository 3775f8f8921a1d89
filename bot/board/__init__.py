"""The web page: watch runs, decide, and draw graphs."""
