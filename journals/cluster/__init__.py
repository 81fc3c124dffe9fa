"""A client of a Gazette cluster, and nothing more."""
