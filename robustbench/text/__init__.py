"""Languages, tokens, grapheme clusters, lines and fonts."""
