"""Checks of a fit. Each speaks only if its finding is both clear and large enough to matter."""
