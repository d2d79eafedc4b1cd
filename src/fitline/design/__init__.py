"""Terms and typed columns to blocks, by way of a frozen plan."""
