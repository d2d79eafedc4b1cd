"""Least squares for many groups at once."""
