"""What journals contain: their usage, whether it is stored, and what may be pruned."""
