"""What a defence takes for one word."""

import regex

WORD = regex.compile(r"[\p{Letter}\p{Mark}\d]+(?:['’][\p{Letter}\p{Mark}\d]+)*")
