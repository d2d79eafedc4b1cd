"""What the text of a cell means. Nothing here knows about files."""
