"""Listening addresses, the drain hook and logging."""
