"""The one write path, reads by selector, and history."""
