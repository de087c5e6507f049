"""This makes a record's *brief*: the few facts stored beside it, so that lists and searches open no large document.

These functions take JSON as any release stored it.
"""

import re

from sqlalchemy import ColumnElement, or_

from ergocert.store.tables import Briefed, Dataset, Json

# A shorter word would turn up in random ids by chance.
_SHORTEST_PART_OF_ID = 6
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_LEADING = ("target", "predictor", "evidence", "claim")


def _storable(name: str | None) -> str | None:
    """Replace the characters that a database cannot store, which are NUL and lone surrogates."""
    return name and _UNSTORABLE.sub("\ufffd", name)


def of_dataset(upload: Json, description: Json) -> Json:
    """Make a data set's brief: its name, its size and its span of time."""
    time, series = description.get("time") or {}, description.get("series") or {}
    return {
        "name": _storable(upload.get("name")),
        "rows": description["rows"],
        "columns": len(description["columns"]),
        "series": series.get("count"),
        **{name: time.get(name) for name in ("step", "timezone", "start", "end")},
    }


def of_spec(spec: Json, dataset_name: str | None) -> Json:
    """Make a spec's brief: its data set's name, its target, its labels, and how far ahead it forecasts."""
    return {
        "dataset_name": _storable(dataset_name),
        "target": spec["target"],
        "labels": spec.get("labels", {}),
        "horizon": spec.get("horizon", 1),
        "steps": spec.get("steps") or 1,
    }


def of_certificate(document: Json) -> Json:
    """Make a certificate's brief: that of its spec, with its verdict, headline, metric and measured value."""
    headline = document["headline"]
    leading = next(one for one in document["bounds"] if all(one[name] == headline[name] for name in _LEADING))
    return of_spec(document["spec"], document["dataset"].get("name")) | {
        "verdict": (document.get("verdict") or {}).get("state"),
        "headline": headline,
        "empirical": leading["empirical"],
        "metric": document["metric"],
        **({"renews": document["renews"]} if "renews" in document else {}),
    }


def columns(brief: Json) -> Json:
    """Give the values of a record's `brief` and `search_text` columns.

    The text's case is folded here, since SQLite folds only ASCII.
    """
    targets = target if isinstance(target := brief.get("target"), list) else [target]
    labels = [f"{name}={value}" for name, value in brief.get("labels", {}).items()]
    words = filter(None, (brief.get("name"), brief.get("dataset_name"), *targets, *labels))
    return {"brief": brief, "search_text": _storable("\n".join(words).casefold())}


def matching(kind: type[Briefed], text: str) -> list[ColumnElement[bool]]:
    """Make the filters that find the records which match every word of a search.

    Each word must be in a name, a target or a label, or in the record's id or those of its data set and fit.
    """
    id_columns = ("id",) if kind is Dataset else ("id", "dataset_id", "fit_id", "certificate_id")
    ids = [kind.__table__.c[name] for name in id_columns if name in kind.__table__.c]
    return [
        or_(
            kind.search_text.contains(word, autoescape=True),
            *(one.contains(word, autoescape=True) for one in ids if len(word) >= _SHORTEST_PART_OF_ID),
        )
        for word in dict.fromkeys(text.casefold().split())
    ]
