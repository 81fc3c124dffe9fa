"""What an operator asks for: schedule, cancel, explain, pause and recover."""
