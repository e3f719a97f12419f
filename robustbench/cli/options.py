"""Flags that several commands share."""

from typing import Annotated

from typer import Option

Lang = Annotated[
    str,
    Option(
        metavar="PAIR",
        help="The language pair, such as en-de or en:pt-BR. A single code, such as de or pt-BR, means into English.",
    ),
]
Device = Annotated[
    str, Option(metavar="NAME", help="Where models run: cpu, cuda or cuda:N. auto uses a GPU if there is one.")
]
Precision = Annotated[
    str,
    Option(
        metavar="NAME",
        help="The number format that models compute in: float32, bfloat16 or int8. int8 is only for translating on a "
        "CPU. auto translates in float32, which gives the same scores on every machine.",
    ),
]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of your input, such as cp1252 or utf-16.")]
Seed = Annotated[int, Option(metavar="N", help="The random seed of the noise. The same seed gives the same noise.")]
Dataset = Annotated[
    str | None,
    Option(metavar="NAME[:SPLIT]", help="A named test set. Default: mttt if it is installed, or else sample."),
]
SourceColumn = Annotated[
    str | None, Option(metavar="NAME", help="In a table: the header or number of the source column.")
]
ReferenceColumns = Annotated[
    list[str] | None, Option(metavar="NAME", help="The header or number of a reference column. Can be repeated.")
]
NoisyColumn = Annotated[
    str | None, Option(metavar="NAME", help="In a table: the header of the written text's column, or its number.")
]
CleanColumn = Annotated[
    str | None,
    Option(metavar="NAME", help="The column of the corrected text. Without --clean, it is in the --noisy table."),
]
Minutes = Annotated[float | None, Option(metavar="N", help="Train a model for at most N minutes.")]
Steps = Annotated[
    int | None, Option(metavar="N", help="Train a model for at most N updates. Unlike --minutes, this is repeatable.")
]
TrainingData = Annotated[
    list[str] | None,
    Option(
        metavar="SET|FOLDER|FILE",
        help="The training text: a named set, a folder of CORPUS.LANG files, or a file with both languages. Can be "
        "repeated. For a pair of files, give the flag twice: first the source file, then the target file.",
    ),
]
