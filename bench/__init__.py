"""Benchmarks: each row measures nexus beside a peer, in the same run."""
