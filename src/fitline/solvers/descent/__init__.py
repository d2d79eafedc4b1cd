"""Gradient descent: the textbook update, and a default that needs no tuning.

`solver.solve` runs either. `stability.stable_rate` gives the largest stable MSE rate from a
source's moments, and `fitline.lessons.stable_rate` does so from a formula and its data.
"""
