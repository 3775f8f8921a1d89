"""The tick, the work, the system's actions and the merge gate."""
