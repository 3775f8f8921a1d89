"""Actions, played by `act` against the test GitHub. Each published action has a stand-in here."""
