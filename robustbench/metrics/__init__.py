"""Per-segment statistics, and the corpus scores that come from them."""
