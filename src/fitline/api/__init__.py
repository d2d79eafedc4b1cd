"""What users call. This is the only place where the stages meet."""
