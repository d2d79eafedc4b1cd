"""Where the rows and columns are in each format. Cells leave here as they were written."""
