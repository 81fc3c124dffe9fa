"""The chores that keep usage."""
