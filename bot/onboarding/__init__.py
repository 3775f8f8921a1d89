"""Setting a repository up, and checking that it is set up well."""
