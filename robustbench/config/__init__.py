"""Specs, settings, the registry, folders, limits and devices."""
