"""Decides from run directories whether a release may ship: against an earlier run, and against fixed limits."""
