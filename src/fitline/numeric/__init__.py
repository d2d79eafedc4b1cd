"""Arithmetic on blocks of rows: arrays only, with no names or files."""
