"""The store on GitHub: the `autodev-state` branch, and the folder that is its working copy."""
