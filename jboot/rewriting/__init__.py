"""Faster programs for users' functions. Each gives the same values, up to rounding."""
