"""Where runs are kept: event files, the state branch and the ledger."""
