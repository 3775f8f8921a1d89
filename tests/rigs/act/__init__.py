"""Actions, played by `act` against the test GitHub. Published actions cannot be fetched, so each has a stand-in here."""
