"""The layouts that are particular to one dataset, on made-up dialogues."""

import json
import shutil

import pytest

from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.data.reading import read_dialogues
from erc_bench.dialogue import Dialogue, Turn
from erc_bench.errors import UserError

TRANSCRIPT = """\
{0}_M000 [010.5000-012.0000]: Later,  then.
F: Mm.
{0}_F000 [009.0000-011.0000]: Sooner.
{0}_FXX0 [013.0000-014.0000]:
{0}_F001 [100.0000-101.0000]: Last.
"""
RATINGS = """\
% [START_TIME - END_TIME] TURN_NAME EMOTION [V, A, D]

[9.0000 - 11.0000]\t{0}_F000\texc\t[1, 1, 1]
C-E2:\tNeutral;\t()

[100.0000 - 101.0000]\t{0}_F001\tsur\t[1, 1, 1]
[10.5000 - 12.0000]\t{0}_M000\tfru\t[1, 1, 1]
"""
SESSION_5 = (
    Turn("ELIZABETH", "Sooner.", "excited"),
    Turn("WILLIAM", "Later, then.", "frustrated"),
    Turn("ELIZABETH", ""),
    Turn("ELIZABETH", "Last."),
)


@pytest.fixture
def release(write, tmp_path):
    for session in range(1, 6):
        for number in range(1, 7):
            name, folder = f"Ses0{session}M_impro0{number}", f"usc/Session{session}/dialog"
            write(TRANSCRIPT.format(name), f"{folder}/transcriptions/{name}.txt")
            write(RATINGS.format(name), f"{folder}/EmoEvaluation/{name}.txt")
    return tmp_path / "usc"


def test_uscs_release_is_joined_ordered_and_split(release, caplog):
    corpus = load_corpus(named("iemocap", folder=release))
    assert [len(split) for split in corpus.splits.values()] == [4, 20, 6]
    assert corpus.splits["dev"][0].id == "Ses01M_impro05"
    assert corpus.splits["test"][0] == Dialogue("Ses05M_impro01", SESSION_5)
    assert "6 transcript lines have no turn id and time" in caplog.text
    assert corpus.title == "IEMOCAP (dialogxl edition, non-standard)"


def test_a_rated_turn_needs_its_text(release):
    transcript = release / "Session5/dialog/transcriptions/Ses05M_impro01.txt"
    transcript.write_text(transcript.read_text().replace("_F001", "_F002"))
    with pytest.raises(UserError, match="no line for Ses05M_impro01_F001"):
        read_dialogues(release)


def test_uscs_release_never_passes_as_the_other_edition(release):
    with pytest.raises(UserError, match="labels that USC's files lack"):
        load_corpus(named("iemocap", folder=release, edition="diarelay"))


def test_iemocap_is_never_downloaded():
    with pytest.raises(UserError, match=r"apply for it at https://sail\.usc\.edu/iemocap/"):
        load_corpus(named("iemocap"))


def test_both_json_layouts_of_iemocap_agree(write):
    name, (first, second) = "Ses05M_impro01", [turn.text for turn in SESSION_5[:2]]
    turns = [
        {"text": first, "speaker": f"{name}_F", "label": "exc"},
        {"text": second, "speaker": f"{name}_M", "label": "fru"},
    ]
    lists = {"labels": [4, 5], "sentences": [first, second], "genders": ["F", "M"]}
    for content in ([turns], {name: lists}):
        assert read_dialogues(write(json.dumps(content))) == [Dialogue(name, SESSION_5[:2])]


def test_dailydialog_reads_from_its_files_and_their_archive(write, tmp_path):
    path = write("Hi . __eou__ 007 __eou__ Bye __eou__\n", "test/dialogues_test.txt")
    write("0 6 4 \n", "test/dialogues_emotion_test.txt")
    archive = shutil.make_archive(tmp_path / "test", "zip", tmp_path, "test")
    turns = (
        Turn("A", "Hi .", "neutral"),
        Turn("B", "007", "surprise"),
        Turn("A", "Bye", "happiness"),
    )
    assert read_dialogues(path) == read_dialogues(tmp_path / archive) == [Dialogue("0", turns)]


@pytest.mark.parametrize(
    ("text", "labels", "message"),
    [
        ("a __eou__\nb __eou__ c __eou__", "0\n0", "line 2: 2 turns but 1 labels"),
        ("a __eou__\nb __eou__", "0", "2 dialogues but 1 lines of labels"),
        ("a __eou__\nb __eou__ c", "0\n0", "line 2: the line does not end in __eou__"),
    ],
)
def test_dailydialogs_turns_and_labels_must_match(text, labels, message, write):
    write(labels, "dialogues_emotion_test.txt")
    with pytest.raises(UserError, match=message):
        read_dialogues(write(text, "dialogues_test.txt"))
