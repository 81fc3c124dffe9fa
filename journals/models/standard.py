"""What a journal must look like."""
