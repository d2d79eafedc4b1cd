"""One thin file per command: `add_arguments(parser)`, `run(arguments)` and EXAMPLES."""
