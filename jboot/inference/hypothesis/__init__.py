"""Tests that resample under the null hypothesis."""
