"""recsweep beside its peers, on the same work in the same run. docs/benchmarks.md gives the method."""
