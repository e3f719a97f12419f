"""`--defences` tries defences in front of each system, and ranks them."""
