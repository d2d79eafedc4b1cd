"""Fast, accurate linear regression, from a spreadsheet to a cluster."""

from fitline.errors import FitlineError, FitlineWarning

__all__ = ["FitlineError", "FitlineWarning"]
