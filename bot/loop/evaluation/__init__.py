"""`autodev eval`: has each lane redo commits from the repository's history, and judges it by their tests."""
