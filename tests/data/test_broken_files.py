"""What is ambiguous or broken is refused with the file, the line and the cause."""

import openpyxl
import pytest

from erc_bench.data.readers.columns import Columns
from erc_bench.data.readers.rows import MAX_TURN_CHARACTERS
from erc_bench.data.readers.source import MAX_FILE_BYTES
from erc_bench.data.reading import read_dialogues
from erc_bench.errors import UserError

HEADER = "dialogue,turn,text\n"
BROKEN = {
    "is empty": "",
    "is empty: it has no turns": HEADER,
    "line 2: there is no text column .* 'words'": "Title\ndialogue;words\n1;a",
    "line 1: there is no text column .* 'body'": "chat_id,role,type,body\n1,user,text,Hi",
    "line 1: two columns are named 'text'": "text,Text\na,b",
    "line 4: dialogue 1 has two turns at position 2; .* line 2": HEADER + '1,2,"a\nb"\n1,2.0,c',
    "line 3: the turn's position is empty": HEADER + "1,1,a\n1,,b",
    "line 3: the position 'NaN' is not a number": HEADER + "1,1,a\n1,NaN,b",
    "line 3: the dialogue id is empty": HEADER + "1,1,a\n,2,b",
    "line 2: the row has 4 cells and the header 3": HEADER + "1,1,Well, no",
    "line 3: the row has 2 cells and the header 3": HEADER + "1,1,a\n1,2",
    "line 2: a cell opens with a quote": HEADER + '1,1,"a\n1,2,b',
    "line 2: the turn is over the limit": HEADER + "1,1," + "a" * (MAX_TURN_CHARACTERS + 1),
    "line 2: a cell is over the limit": HEADER + "1,1," + "a" * 2 * MAX_TURN_CHARACTERS,
    "line 1: this is a Git LFS pointer": "version https://git-lfs.github.com/spec/v1\nsize 9",
    "line 1: this is an HTML page": "\n<!DOCTYPE html>\n<p>text</p>",
    "is not text in UTF-8": b"text\n\x81\x8d",
    "is damaged or incomplete": b"PK\x03\x04cut short",
    "line 2: invalid JSON": '{"text": "a"}\n{"text": "b",}',
    "line 2: there is no text column": '{"text": "a"}\n{"txt": "b"}',
    r"at \[0\]\[1\]: the turn has no 'text'": '[[{"text": "a"}, {"speaker": "B"}]]',
    "line 1: 'text' must be a string, not 7": '{"text": 7}',
    "line 1: 'label' must be one value": '{"text": "a", "label": ["joy", "fear"]}',
    "line 1: 'text' holds half a character": r'{"text": "\ud83d"}',
    "line 1: 2 turns but 1 in 'labels'": '{"utterances": ["a", "b"], "labels": ["joy"]}',
    "line 1: an object has the key 'd' twice": '{"d": [{"text": "a"}], "d": [{"text": "b"}]}',
    "line 2 turns: the id 1 is also that of line 1": '{"id": 1, "turns": ["a"]}\n' * 2,
    r"\[1\]: the turn has no speaker": '[[{"text": "a", "role": "A"}, {"text": "b"}]]',
    r"at \[0\]\[0\]: expected a turn or a dialogue": '[["Ann", "Hello"]]',
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_refused(message, write):
    with pytest.raises(UserError, match=rf"talk\.csv.*{message}"):
        read_dialogues(write(BROKEN[message]))


@pytest.mark.parametrize("content", ["text\na", '[[{"text": "a"}]]'])
def test_a_column_that_was_named_must_be_there(content, write):
    with pytest.raises(UserError, match=r"no label column \('mood'\)"):
        read_dialogues(write(content), Columns(label="mood"))


def test_a_huge_file_is_refused(write):
    path = write("")
    with path.open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="over the limit of 1 GiB"):
        read_dialogues(path)


@pytest.mark.parametrize(
    ("sheets", "message"),
    [([["text", "#NAME?"]], "row 2: a cell holds the error #NAME"), ([["text"]] * 2, "several")],
)
def test_an_unclear_workbook_is_refused(sheets, message, tmp_path):
    book = openpyxl.Workbook()
    for cells in sheets:
        sheet = book.create_sheet()
        for cell in cells:
            sheet.append([cell])
    book.save(tmp_path / "talk.xlsx")
    with pytest.raises(UserError, match=message):
        read_dialogues(tmp_path / "talk.xlsx")
