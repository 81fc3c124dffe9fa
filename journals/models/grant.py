"""Limits on what a user or a group reaches."""
