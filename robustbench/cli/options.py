"""Flags that several commands share."""

from typing import Annotated

from typer import Option

Lang = Annotated[
    str, Option(metavar="PAIR", help="de means de-en; en-de names a pair; pt-BR and en:pt-BR have a region.")
]
Device = Annotated[str, Option(metavar="NAME", help="auto, cpu, cuda or cuda:N. auto takes a GPU where there is one.")]
Precision = Annotated[
    str, Option(metavar="NAME", help="auto, float32, bfloat16 or int8. int8 is for translating on a CPU.")
]
Encoding = Annotated[str, Option(metavar="NAME", help="The encoding of your input, such as cp1252 or utf-16.")]
Seed = Annotated[int, Option(metavar="N", help="Decides the noise.")]
Dataset = Annotated[str | None, Option(metavar="NAME[:SPLIT]", help="Default: mttt if it is installed, else sample.")]
SourceColumn = Annotated[str | None, Option(metavar="NAME", help="In a table: the source's header, or its number.")]
ReferenceColumns = Annotated[list[str] | None, Option(metavar="NAME", help="The same for a reference. Repeats.")]
Minutes = Annotated[float | None, Option(metavar="N", help="The time budget for training a model.")]
Steps = Annotated[int | None, Option(metavar="N", help="A budget in updates, which makes training repeatable.")]
TrainingData = Annotated[
    list[str] | None,
    Option(
        metavar="SET|FOLDER|FILE",
        help="Training text: a set, a folder of CORPUS.LANG files, or a source and then a target file. Repeats.",
    ),
]
