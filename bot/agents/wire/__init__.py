"""The three wire formats, as pure codecs, and what their errors mean."""
