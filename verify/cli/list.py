"""`verify list`."""

import json

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="As a JSON list.")
@click.option("--quantities", is_flag=True, help="List the terms that a lemma of your own can speak of.")
def command(as_json: bool, quantities: bool) -> None:
    """List the lemmas of the catalogue, in the order of the proofs."""
    from verify.report.terminal import aligned

    rows = _quantities() if quantities else _lemmas()
    if as_json:
        click.echo(json.dumps(rows, indent=1))
        return
    columns = ("name", "from", "axes", "meaning") if quantities else ("id", "source", "role", "title")
    cells = [
        ["erratum" if name == "role" and row.get("erratum") else str(row[name]) for name in columns]
        for row in rows
    ]
    click.echo(aligned([columns, *cells]))


def _lemmas() -> list[dict[str, object]]:
    from verify.loading.catalogue import catalogue

    fields = ("id", "source", "role", "erratum", "kind", "part_of", "headline", "title")
    return [{name: getattr(lemma, name) for name in fields} for lemma in catalogue().values()]


def _quantities() -> list[dict[str, object]]:
    import pkgutil
    from importlib import import_module

    import verify.quantities as home
    from verify.campaign.describe import meaning
    from verify.claims.printing import text
    from verify.claims.quantity import Defined, is_intermediate
    from verify.claims.terms import Term

    modules = [
        home,
        *(import_module(m.name) for m in pkgutil.iter_modules(home.__path__, f"{home.__name__}.")),
    ]
    found: dict[int, dict[str, object]] = {}
    for module in modules:
        for name, x in vars(module).items():
            if isinstance(x, Term) and not name.startswith("_") and not is_intermediate(x):
                words = text(x.args[0]) if isinstance(x, Defined) else meaning(x)
                found.setdefault(
                    id(x),
                    {"name": name, "from": module.__name__, "axes": " ".join(x.axes), "meaning": words},
                )
    return [*found.values()]
