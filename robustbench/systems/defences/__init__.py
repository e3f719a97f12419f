"""Defences clean the input before a system gets it, as in `pre=nfkc+spellcheck`. See docs/systems.md."""
