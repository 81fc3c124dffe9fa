"""Each feature through each interface."""
