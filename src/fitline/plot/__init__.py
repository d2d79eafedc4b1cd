"""Figures. Each takes `ax=` and returns the Matplotlib axes that it drew on."""
