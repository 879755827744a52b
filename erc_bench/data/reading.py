"""Reading conversations from a file in any layout, which is told from the file itself."""

import re
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from erc_bench.data.readers import dailydialog, iemocap
from erc_bench.data.readers.columns import Columns
from erc_bench.data.readers.nested import json_rows
from erc_bench.data.readers.rows import Row, SplitRules, assemble
from erc_bench.data.readers.source import decode, name_of, open_archive, read_bytes
from erc_bench.data.readers.tables import delimited_rows, workbook_rows
from erc_bench.dialogue import Dialogue
from erc_bench.errors import UserError

USUAL_COLUMNS = Columns()
_ZIP, _OLD_WORKBOOK = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def read_dialogues(
    path: Path,
    columns: Columns = USUAL_COLUMNS,
    rules: SplitRules | None = None,
    split: str | None = None,
) -> list[Dialogue]:
    """The dialogues in `path` (`-` is standard input), in the file's order. Labels are optional.

    `split` picks a part of IEMOCAP's release, the one layout that holds all three.
    """
    if not path.is_dir():
        rows = _file_rows(path, columns)
    elif iemocap.is_release(path):
        rows = iemocap.release_rows(path, split)
    else:
        raise UserError(f"{path} is a folder. Name a file in it.")
    return assemble(iemocap.with_usual_names(rows), name_of(path), rules)


def _file_rows(path: Path, columns: Columns) -> Iterable[Row]:
    content, source = read_bytes(path), name_of(path)
    if content.startswith(_ZIP):
        try:
            rows = dailydialog.archive_rows(open_archive(content, source), source)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise UserError(f"{source} is damaged or incomplete: {error}.") from None
        return rows or workbook_rows(content, source, columns)
    if content.startswith(_OLD_WORKBOOK):
        return workbook_rows(content, source, columns)
    text = decode(content, source)
    if _is_json(text, path.suffix.lower()):
        return json_rows(text, source, columns)
    if dailydialog.is_dailydialog(text):
        return dailydialog.file_rows(text, path, source)
    return delimited_rows(text, source, columns)


def _is_json(text: str, suffix: str) -> bool:
    # A table's title may open with a bracket too, but a word follows it.
    return suffix in (".json", ".jsonl") or re.match(r'\s*[\[{]\s*[\[\]{}"]', text) is not None
