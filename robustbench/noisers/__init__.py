"""Noisers turn clean text into edits. They use no torch and keep no global state."""
