"""Bulk actions that run in the background."""
