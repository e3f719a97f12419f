"""What is stored, such as a run directory, and how files are written safely."""
