"""The handlers that prune and erase."""
