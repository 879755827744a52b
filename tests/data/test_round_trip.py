"""Any corpus, written in any layout by another library, reads back the same."""

import csv
import io
import json
import random
import unicodedata

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from erc_bench.data.reading import read_dialogues
from erc_bench.dialogue import Dialogue, Turn

HEADER = ["Conversation ID", "Turn", "Speaker", "Utterance", "Emotion"]
AWKWARD = ["", "NA", "None", "007", "1.0", "=1+1", '"a", b; c', "x\ny", "x\ty", "text", "[]", "😀"]

characters = st.characters(categories=["L", "M", "N", "P", "S"]) | st.sampled_from(" ,;\"'\n")
texts = st.sampled_from(AWKWARD) | st.text(characters, max_size=30).map(
    lambda text: unicodedata.normalize("NFC", text).strip()
)
turns = st.builds(
    Turn,
    speaker=st.sampled_from(["Ann", "Zoë", "7", "李", "F", "Dr. No, Jr."]),
    text=texts,
    label=st.sampled_from([None, "joy", "none", "0", "colère", "悲しみ", "very sad"]),
)
corpora = st.dictionaries(
    st.from_regex(r"[0-9]{1,3}|[a-z]{1,3}-[0-9]", fullmatch=True),
    st.lists(turns, min_size=1, max_size=12).map(tuple),
    min_size=1,
    max_size=4,
).map(lambda dialogues: [Dialogue(*item) for item in dialogues.items()])


def shuffled_rows(corpus):
    rows = [[d.id, number, *turn] for d in corpus for number, turn in enumerate(d.turns)]
    return random.Random(0).sample(rows, len(rows))


def delimited(delimiter, encoding):
    def written(corpus):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter).writerows([HEADER, *shuffled_rows(corpus)])
        return text.getvalue().encode(encoding)

    return written


def workbook(corpus):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in [HEADER, *shuffled_rows(corpus)]:
        book.active.append(row)
    for cell in book.active["D"]:
        cell.data_type = "s"  # never a formula
    book.save(content)
    return content.getvalue()


def records(corpus):
    return [dict(zip(HEADER, row, strict=True)) for row in shuffled_rows(corpus)]


def messages(dialogue):
    return [
        {"role": speaker, "content": text} | ({"label": label} if label else {})
        for speaker, text, label in dialogue.turns
    ]


def parallel(dialogue):
    return dict(
        zip(["speakers", "texts", "labels"], zip(*dialogue.turns, strict=True), strict=True)
    )


def json_lines(values):
    return "\n".join(json.dumps(value, ensure_ascii=False) for value in values)


LAYOUTS = {
    "commas.csv": delimited(",", "utf-8"),
    "semicolons.csv": delimited(";", "utf-8-sig"),
    "tabs.tsv": delimited("\t", "utf-16"),
    "book.xlsx": workbook,
    "rows.json": lambda corpus: json.dumps(records(corpus), indent=2),
    "rows.jsonl": lambda corpus: json_lines(records(corpus)),
    "chats.jsonl": lambda corpus: json_lines({"id": d.id, "messages": messages(d)} for d in corpus),
    "by_id.json": lambda corpus: json.dumps({d.id: messages(d) for d in corpus}),
    "parallel.json": lambda corpus: json.dumps({d.id: parallel(d) for d in corpus}),
    "wrapped.json": lambda corpus: json.dumps(
        {"meta": {"v": 1}, "data": [{"dialogue_id": d.id, "turns": messages(d)} for d in corpus]}
    ),
}
quick = settings(
    derandomize=True,
    database=None,
    max_examples=20,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)


@quick
@given(corpus=corpora)
def test_every_layout_reads_back(corpus, write):
    for name, layout in LAYOUTS.items():
        assert sorted(read_dialogues(write(layout(corpus), name))) == sorted(corpus), name


@pytest.mark.parametrize("dump", [json.dumps, json_lines])
@quick
@given(corpus=corpora)
def test_dialogues_without_ids_are_numbered_in_order(dump, corpus, write):
    read = read_dialogues(write(dump([messages(dialogue) for dialogue in corpus]), "talk.json"))
    assert read == [Dialogue(str(number), d.turns) for number, d in enumerate(corpus)]
