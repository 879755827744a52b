"""Files as people save them read as clean ones do."""

import io
import json
import sys
import unicodedata
from pathlib import Path

import openpyxl
import pytest

from erc_bench.data.readers.columns import Columns
from erc_bench.data.reading import read_dialogues
from erc_bench.dialogue import Dialogue, Turn

HEADER = "dialogue_id,turn_id,speaker,text,emotion\n"
BODY = '1,9,Zoë,It\u2019s here…,joy\n1,10,Al,"Two\nlines",\n2,0,Al,007,anger\n'
CLEAN = HEADER + BODY
EXPECTED = [
    Dialogue("1", (Turn("Zoë", "It\u2019s here…", "joy"), Turn("Al", "Two\nlines"))),
    Dialogue("2", (Turn("Al", "007", "anger"),)),
]
SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "Windows-1252 once read as Latin-1": CLEAN.encode("cp1252").decode("latin-1"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "blank rows": "\n" + HEADER + "\n,,,,\n  \n" + BODY + ",,,,\n\n",
    "title": '[Draft] "Support chats, May\n\n' + CLEAN,
    "title like a column's name": "Transcript,,,,\n" + CLEAN,
    "capitals": " Dialogue ID,turnId ,SPEAKER,Text,Emotion\n" + BODY.replace("joy", " JOY "),
    "ids as floats": CLEAN.replace("1,9", "1.0,9.0"),
    "named positions": CLEAN.replace(",9,", ",u9,").replace(",10,", ",u10,").replace(",0,", ",u0,"),
    "header repeated": CLEAN.replace("2,0", HEADER + "2,0"),
}


def turns_of(path, **columns):
    return [
        turn for dialogue in read_dialogues(path, Columns(**columns)) for turn in dialogue.turns
    ]


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_table_reads_as_the_clean_one(how, write):
    assert read_dialogues(write(SAVED[how])) == EXPECTED


def test_a_workbook_with_notes_a_title_and_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "is what was said"])
    sheet = book.create_sheet()
    for row in (["Chats"], [], [None, "Dialogue", "Text", "Label"], [None, 1, 42, 3.0]):
        sheet.append(row)
    book.save(tmp_path / "talk.xlsx")
    assert read_dialogues(tmp_path / "talk.xlsx") == [Dialogue("1", (Turn("A", "42", "3"),))]


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["dialogue", "speaker", "text"], [1, "Al", "a"], [None, "AL", "b"]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "talk.xlsx")
    assert turns_of(tmp_path / "talk.xlsx") == [Turn("Al", "a"), Turn("Al", "b")]


@pytest.mark.parametrize("content", ["role,text\nuser,Hi", '[{"role": "user", "content": "Hi"}]'])
def test_standard_input_is_told_by_its_content(content, monkeypatch, caplog):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read_dialogues(Path("-")) == [Dialogue("0", (Turn("user", "Hi"),))]
    assert "read as one dialogue" in caplog.text


def test_sentiment_is_the_label_only_if_there_is_no_other(write):
    turns = [{"text": "a", "sentiment": "good", "emotion": "joy"}, {"text": "b", "sentiment": "ok"}]
    assert [t.label for t in turns_of(write(json.dumps([turns])))] == ["joy", None]
    assert [t.label for t in turns_of(write("text,Sentiment\na,good"))] == ["good"]


def test_settings_name_any_column_or_do_without_one(write):
    path = write("faden;turn;wer;dialogue;gefühl;text\nx;1;Al;Hallo;Freude;-\nx;1;Bo;Tag;;-")
    names = {"dialogue": "Faden", "speaker": "wer", "text": "dialogue", "label": "GEFÜHL"}
    assert turns_of(path, turn="none", **names) == [
        Turn("Al", "Hallo", "freude"),
        Turn("Bo", "Tag"),
    ]


def test_ids_that_give_no_order_keep_the_files(write, caplog):
    path = write("dialogue,utterance_id,text\n1,f3a9,first\n1,0b7c,second")
    assert [turn.text for turn in turns_of(path)] == ["first", "second"]
    assert "keep the order of the file" in caplog.text


def test_speakers_alternate_if_none_are_named(write):
    path = write("dialogue,turn,text\n1,3,c\n1,1,a\n1,2,b")
    assert turns_of(path) == [Turn("A", "a"), Turn("B", "b"), Turn("A", "c")]


def test_scene_numbers_that_restart_are_keyed_by_episode(write):
    path = write("Utterance,Scene_ID,Season,Episode\na,1,1,1\nb,1,1,2")
    assert [dialogue.id for dialogue in read_dialogues(path)] == ["1-1-1", "1-2-1"]


def test_a_message_in_parts_is_joined(write):
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    path = write(json.dumps({"messages": [{"role": "user", "content": parts}], "tools": [{}]}))
    assert turns_of(path) == [Turn("user", "a\nb")]
