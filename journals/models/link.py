"""How following a cluster is going."""
