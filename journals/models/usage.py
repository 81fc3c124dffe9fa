"""What journals contain."""
