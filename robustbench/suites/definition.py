"""The tables of a suite file, as its author writes them. See docs/suites.md."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, AllowInfNan, BeforeValidator, Field, PositiveInt

from robustbench.config.settings import Settings, read_toml
from robustbench.errors import InputError, unknown
from robustbench.formats.run_directory import CLEAN
from robustbench.formats.suite_index import FORMAT_VERSION

_BUILT_IN = Path(__file__).parent / "built_in"

TomlTable = dict[str, Any]
_one_or_more = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Texts = Annotated[list[str], _one_or_more]


class Paper(Settings):
    name: str = ""
    differences: Texts = Field(default_factory=list)


class SuiteScale(Settings):
    """One size at which the suite can run."""

    note: str = ""
    limit: PositiveInt | None = None
    corners: bool = False  # run only the first point of each grid, and only the highest level of p
    recipes: dict[str, TomlTable] = Field(default_factory=dict)  # overrides for the recipe of that name, or for `all`


class SystemEntry(Settings):
    """An entry of a part's `systems`: a spec, or a recipe to train. In an analysis, `spec` names an embedder."""

    label: str = ""
    spec: str = ""
    recipe: str = ""
    set: TomlTable = Field(default_factory=dict)  # overrides for the recipe
    options: str = ""  # written as in a spec, such as pre=spellcheck
    baseline: str = ""
    stand_in: str = ""  # a system that `--system` gives under this label gets this entry's published numbers
    lang: Texts = Field(default_factory=list)  # if given, the entry is only for these pairs
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)


class PublishedNumbers(Settings):
    """What the paper reports for one condition. Each language has one number for each system, or nan for none."""

    measure: str = "score"
    metric: str = "bleu"
    noise: str = CLEAN
    p: float = 0
    systems: Texts | None = None  # by default, all the systems of the part
    values: dict[str, Annotated[list[Annotated[float, AllowInfNan(True)]], _one_or_more]]


class Part(Settings):
    title: str = ""
    lang: Texts = Field(default_factory=lambda: ["de"])
    analyse: bool = False
    dataset: Texts = Field(default_factory=list)
    src: str | None = None
    ref: Texts = Field(default_factory=list)
    data: Texts = Field(default_factory=list)  # the text from which an analysis learns its vocabularies
    noise: Texts = Field(default_factory=list)
    p: Annotated[list[float], _one_or_more] = Field(default_factory=list)
    metrics: Texts = Field(default_factory=list)
    seed: int = 0
    seeds: PositiveInt = 1
    limit: PositiveInt | None = None
    sample: PositiveInt | None = None
    differences: Texts = Field(default_factory=list)
    # This stays empty, because `Experiment.systems` holds them. The field lets errors list it as a valid key.
    systems: list[SystemEntry] = Field(default_factory=list)
    # The first release called this key `figures`.
    published: list[PublishedNumbers] = Field([], validation_alias=AliasChoices("published", "figures"))


class Suite(Settings):
    format_version: int = FORMAT_VERSION
    title: str = ""
    paper: Paper = Paper()
    languages: dict[str, TomlTable] = Field(default_factory=dict)  # the values of placeholders, for each pair
    recipes: dict[str, TomlTable] = Field(default_factory=dict)
    scales: dict[str, SuiteScale] = Field(default_factory=dict)
    parts: dict[str, TomlTable] = Field(min_length=1)  # each is checked as a `Part` once its placeholders are filled


def built_in_suites() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_BUILT_IN.glob("*.toml"))}


def read_suite(name: str) -> tuple[Suite, Path]:
    path = built_in_suites().get(name, Path(name))
    if not path.is_file():
        raise unknown("suite", name, [*built_in_suites(), "the path of a TOML file"])
    tables = read_toml(path)
    if tables.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(f"{path} has a suite format that this release does not read. Upgrade robustbench.")
    return Suite.parse(tables, path.name), path
