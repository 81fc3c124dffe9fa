"""Actors, roles, grants, users and tokens."""
