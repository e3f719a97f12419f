"""Parses the command line and prints. Each command imports what it needs when it runs, so that all start fast."""
