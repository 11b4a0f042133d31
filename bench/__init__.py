"""The benchmark. scripts/bench runs it, and doc/speed.md has the method."""
