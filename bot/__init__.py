"""autodev: nothing lands on an agent's word."""
