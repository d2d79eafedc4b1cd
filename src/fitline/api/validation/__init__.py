"""Cross-validation: how rows are split, how each fold is fitted, and how it is scored."""
