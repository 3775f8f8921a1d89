"""Pinned: breaks each changed line in small ways, and sees whether a test notices.

`targets` lists what to try, from `breakages` and without what is `quiet`. `search` spends the time budget on them. It
finds the tests that reach a line with `marks`, and runs them through `trials`. `row` words the result.
"""
