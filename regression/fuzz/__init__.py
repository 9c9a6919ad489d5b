"""The libFuzzer targets: their seeds and their runs."""
