"""A script that runs CAMeL Tools for `arabic.py`. It may run in another environment, so it does not import robustbench.

Its arguments are the name of a model and, optionally, a morphology database to use instead. It first writes one line of
JSON, with the version or a problem. Then it reads words and writes their diacritised forms, each as a line of JSON.
"""

import json
import os
import sys
from contextlib import redirect_stdout
from importlib import metadata, util
from pathlib import Path
from typing import Any


def _catalogue() -> Path:
    """Where CAMeL Tools looks for its catalogue. If there is none, importing CAMeL Tools would download one."""
    default = "~/AppData/Roaming/camel_tools" if sys.platform == "win32" else "~/.camel_tools"
    return Path(os.environ.get("CAMELTOOLS_DATA", default)).expanduser() / "catalogue.json"


def _load(model: str, database: str | None) -> tuple[Any, dict[str, str]]:
    """The disambiguator, if it can be loaded, and the first line of the output."""
    if util.find_spec("camel_tools") is None:
        return None, {"problem": "no library"}
    if not _catalogue().is_file():
        return None, {"problem": "no data"}
    from camel_tools.disambig.mle import MLEDisambiguator
    from camel_tools.morphology.analyzer import Analyzer
    from camel_tools.morphology.database import MorphologyDB
    from camel_tools.morphology.errors import DatabaseError

    try:
        loaded = MLEDisambiguator(Analyzer(MorphologyDB(database))) if database else MLEDisambiguator.pretrained(model)
    except (KeyError, OSError, UnicodeError, DatabaseError) as error:
        return None, {"problem": "bad database" if database else "no data", "cause": str(error)}
    return loaded, {"version": metadata.version("camel-tools")}


def main(model: str, database: str | None = None) -> None:
    with redirect_stdout(sys.stderr):
        disambiguator, greeting = _load(model, database)
    print(json.dumps(greeting), flush=True)
    if disambiguator is not None:
        for line in sys.stdin:
            analyses = disambiguator.disambiguate([json.loads(line)])[0].analyses
            print(json.dumps(analyses[0].analysis["diac"] if analyses else ""), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
