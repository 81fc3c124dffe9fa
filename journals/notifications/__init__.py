"""Telling teams what happens to their journals: routes choose, digests gather, and channels carry."""
