"""A typed client of the sidecar. It needs no Django settings."""
