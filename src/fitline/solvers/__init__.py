"""Each solver turns a source and its survey into a `Solution`."""
