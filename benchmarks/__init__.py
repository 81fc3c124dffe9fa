"""Benchmarks that measure Almanac beside its peers."""
