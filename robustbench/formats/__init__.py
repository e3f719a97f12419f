"""What is stored: the run directory and the suite index, and how files are written safely."""
