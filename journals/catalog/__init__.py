"""The one write path, reads by selector, and who may see what."""
