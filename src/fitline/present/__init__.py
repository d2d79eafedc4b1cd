"""Plain result records to tables, sentences and figures."""
