"""The ledger: Markdown pages that are rendered from a journal."""
