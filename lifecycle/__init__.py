"""Durable keyed timers and graceful processes for any Django project."""
