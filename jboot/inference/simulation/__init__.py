"""Studies of how intervals and tests behave on simulated data."""
