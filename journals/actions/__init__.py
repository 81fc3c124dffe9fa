"""Freeze, suspend, delete and the rest: now or later, one journal or many, by hand or by policy."""
