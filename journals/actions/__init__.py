"""One action on a batch of journals, now or by a timer."""
