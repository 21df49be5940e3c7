"""Training and stopping, the test of a winner, and the statistics of differences and claims."""
