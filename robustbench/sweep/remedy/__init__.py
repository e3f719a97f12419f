"""`--defences` tries defences in front of each system, and ranks them. See docs/defences.md.

`candidates` decides what is tried while the run is planned, with `undoing` to find or learn a profile for `undo`.
`trials` translates and scores the defended text. `ranking` chooses on the first half of the segments, and reports on
the second.
"""
