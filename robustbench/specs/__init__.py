"""What a user's names and options mean: the spec grammar, settings, the registry, limits and devices."""
