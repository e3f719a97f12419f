"""`robustbench list`."""

import inspect

from robustbench.cli import terminal


def list_all() -> None:
    """Show the noisers, systems, metrics, checks, embedders, suites and models, with their options."""
    from robustbench.config import folders, registry
    from robustbench.config.specs import options_of
    from robustbench.noisers.noise import units_of
    from robustbench.suites.definition import built_in_suites, read_suite
    from robustbench.systems.lookup import FORMS, SHARED_OPTIONS

    kinds: tuple[registry.Kind, ...] = ("noiser", "system", "defence", "metric", "check", "embedder")
    for kind in kinds:
        rows = []
        for name in registry.names(kind):
            factory = registry.load(kind, name)
            if kind == "embedder":
                names = list(factory.Options.model_fields)
            else:
                shared = {"noiser": [f"unit={'|'.join(units_of(factory))}"], "system": SHARED_OPTIONS}
                names = [*shared.get(kind, []), *options_of(factory)]
            summary = (inspect.getdoc(factory) or "").partition("\n")[0]
            what, _, languages = summary.partition(". For ")
            suits = languages.rstrip(".") or ("those that it has" if kind == "system" else "any language")
            rows.append(
                (FORMS.get(name, name) if kind == "system" else name, what.rstrip("."), suits, ", ".join(names))
            )
        if kind == "metric":
            rows.append(
                ("consistency:METRIC", "A metric against the system's own clean output", "any language", "the metric's")
            )
        terminal.table([kind, "what it is", "languages", "options"], rows)
        terminal.result("")
    terminal.table(["suite", "parts"], [(name, ", ".join(read_suite(name)[0].parts)) for name in built_in_suites()])
    terminal.result("")
    pairs = sorted(
        {path.name for root in (folders.SHIPPED_MODELS, folders.models_folder()) for path in root.glob("*-*/")}
    )
    terminal.table(
        ["model", "pair", "folder"],
        [(name, pair, str(path)) for pair in pairs for name, path in folders.models(pair).items()],
    )
