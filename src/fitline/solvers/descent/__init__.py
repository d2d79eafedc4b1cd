"""Gradient descent: the textbook update, and a default that needs no tuning."""
