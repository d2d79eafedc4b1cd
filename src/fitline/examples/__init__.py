"""Example data that ships with fitline."""

from pathlib import Path


def example() -> Path:
    """The path of houses.csv: 2,930 house sales in Ames, Iowa, from 2006 to 2010.

    The data is from Dean De Cock (2011), Journal of Statistics Education 19(3), by way of the
    R package modeldata. Areas are in square feet and prices in dollars.
    """
    return Path(__file__).with_name("houses.csv")
