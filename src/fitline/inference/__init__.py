"""What a fit supports: errors, tests, ranges and checks."""
