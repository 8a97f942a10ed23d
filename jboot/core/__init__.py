"""What every layer shares: arrays, pytrees, traced functions and the kernel contract."""
