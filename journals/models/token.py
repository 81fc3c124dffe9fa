"""Tokens and who issued them."""
