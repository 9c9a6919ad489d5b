"""The real networks that vnpu is checked on. `scripts/zoo` makes their files."""
