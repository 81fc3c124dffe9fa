"""The REST API: a thin layer over the catalog and the actions."""
