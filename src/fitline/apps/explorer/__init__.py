"""The explorer: a page on which to drag a line and its rows, and watch gradient descent."""
