"""The untrusted pass: it walks a leased run, and holds no right to write to the forge."""
