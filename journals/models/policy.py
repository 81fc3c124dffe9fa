"""Rules that schedule an action for every journal that matches."""
