"""Cleaning that runs before any system, as `pre=NAME` (Salesky et al. 2021, appendix C)."""
