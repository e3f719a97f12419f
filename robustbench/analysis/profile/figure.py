"""Draws a profile as a bar chart. It shows numbers only, and none of the user's words."""

import io
from pathlib import Path

from matplotlib.figure import Figure

from robustbench.analysis.profile.summary import headline, kind_rows, unseen_kinds
from robustbench.formats import files
from robustbench.formats.profile import Profile


def draw_profile(profile: Profile, path: Path) -> None:
    rows = kind_rows(profile)
    figure = Figure(figsize=(7, 1.7 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row.kind for row in rows], [row.per_100_tokens for row in rows], color="#0072B2")
    axes.bar_label(bars, [f"{row.per_100_tokens:.2f} ({row.share:.0%})" for row in rows], padding=4, fontsize=9)
    axes.invert_yaxis()
    axes.margins(x=0.18, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Edits per 100 tokens (in brackets: the share of all edits)")
    axes.set_title(headline(profile), loc="left", fontsize=9)
    figure.suptitle("Kinds of noise" if profile.corrected else "Kinds of noise, estimated from the raw text alone")
    if unseen := unseen_kinds(profile):
        figure.supxlabel(f"Cannot be seen without corrected lines: {', '.join(unseen)}", fontsize=8)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=140, metadata={"Software": None})
    files.write_bytes(path, content.getvalue())
