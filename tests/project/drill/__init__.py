"""Work, views and a drain hook that tests can stall, for real processes to load."""
