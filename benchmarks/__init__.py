"""Times robustbench beside its peers. `make speed` runs it, and docs/speed.md has the results."""
