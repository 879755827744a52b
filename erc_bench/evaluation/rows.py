"""Which runs may be averaged, and what to call them.

A row is a method with its settings, and a column is a dataset in one edition. Runs that share
both differ in nothing but their seed.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from erc_bench.dialogue import LabelSet, data_title
from erc_bench.evaluation.runs import Run, Split

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)

SHORT_HASH = 8
CUT_SHORT = "cut short"


class Family(NamedTuple):
    """What decides the defaults that a row's settings depart from."""

    model: str
    backbone: str
    recipe: str
    protocol: str


class Row(NamedTuple):
    family: Family
    overrides: tuple[tuple[str, str], ...]  # names and values, as typed on the command line
    marks: tuple[str, ...]  # anything else that sets it apart, such as an edited method


@dataclass(frozen=True)
class Column:
    """Runs in one column were scored on the same turns with the same labels."""

    title: str
    data: str
    standard: bool
    labels: LabelSet


def columns_of(runs: Sequence[Run], split: Split) -> dict[Run, Column]:
    def content(run: Run) -> dict[str, str]:
        dataset = run.record.dataset
        return {
            split: dataset.hashes.get(split, "")[:SHORT_HASH],
            "labels": "/".join(dataset.labels.names),
            "headline": dataset.labels.headline,
            "background": spelled(dataset.labels.background),
        }

    marks = _telling_apart(runs, alike=_data_title, facts=content)
    return {
        run: Column(
            " ".join([_data_title(run), *bracketed(marks[run])]),
            run.record.data,
            run.record.dataset.standard,
            run.record.dataset.labels,
        )
        for run in runs
    }


def rows_of(columns: Mapping[Run, Column]) -> dict[Run, Row]:
    runs = list(columns)
    # Code is told apart across datasets too, so that a row is one version of a method.
    versions = _telling_apart(runs, alike=_family, facts=_version)

    def row(run: Run, marks: tuple[str, ...] = ()) -> Row:
        overrides = tuple(
            (name, spelled(value))
            for name, value in sorted(run.record.overrides.items())
            if name != "data.edition"  # the column shows it
        )
        limited = (CUT_SHORT,) if run.record.limited else ()
        return Row(_family(run), overrides, limited + versions[run] + marks)

    rest = _telling_apart(runs, alike=lambda run: (row(run), columns[run]), facts=_circumstances)
    return {run: row(run, rest[run]) for run in runs}


def spelled(value: Any) -> str:
    """A setting's value as it is typed in a Hydra override."""
    if isinstance(value, list | tuple):
        return f"[{','.join(map(spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{name}:{spelled(item)}" for name, item in value.items()) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    reads_as_another_type = re.fullmatch(r"[-\d._e]+|true|false|null|inf|nan", value, re.I)
    if re.fullmatch(r"[\w./-]+", value, re.ASCII) and not reads_as_another_type:
        return value
    return json.dumps(value, ensure_ascii=False)


def bracketed(marks: Iterable[str]) -> list[str]:
    return [f"[{mark}]" for mark in marks]


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def _telling_apart(
    runs: Sequence[Run], alike: Callable[[Run], Hashable], facts: Callable[[Run], dict[str, str]]
) -> dict[Run, tuple[str, ...]]:
    """For each run, those of its facts on which the runs that look like it disagree."""
    marks = {}
    for group in grouped(runs, alike).values():
        known = [facts(run) for run in group]
        names = sorted(set().union(*known))
        disputed = [name for name in names if len({each.get(name) for each in known}) > 1]
        for run, own in zip(group, known, strict=True):
            marks[run] = tuple(f"{name} {own.get(name, 'unset')}" for name in disputed)
    return marks


def _data_title(run: Run) -> str:
    dataset = run.record.dataset
    return data_title(run.record.data, dataset.edition, dataset.standard)


def _family(run: Run) -> Family:
    record = run.record
    return Family(record.model, record.backbone, record.recipe, record.protocol)


def _version(run: Run) -> dict[str, str]:
    return {
        "source": run.record.method_source[:SHORT_HASH],
        "revision": run.record.backbone_revision[:SHORT_HASH],
    }


def _circumstances(run: Run) -> dict[str, str]:
    hashes = run.record.dataset.hashes
    return (
        {name: spelled(value) for name, value in run.settings.items()}
        | {f"{split} data": content[:SHORT_HASH] for split, content in hashes.items()}
        | {"ranks": str(run.record.ranks)}
    )
