import json

import pytest

from erc_bench.cli import main
from erc_bench.data.locating import BUNDLED

TALK = """\
dialogue,who,text,label
1,Al,one two three,joy
1,Bo,one,fear
1,Al,one two,fear
1,Bo,one two,fear
2,Al,,
"""


def test_a_file_is_summarised(write, capsys):
    main(["data", str(write(TALK)), "--json", "--speaker-column", "who"])
    assert json.loads(capsys.readouterr().out) == {
        "dialogues": 2,
        "turns": 5,
        "labelled": 4,
        "labels": {"fear": 3, "joy": 1},
        "speakers": 2,
        "turns_per_dialogue": {"mean": 2.5, "median": 2.5, "max": 4},
        "words_per_turn": {"mean": 1.6, "median": 2, "max": 3},
        "emotion_shifts": {"shifts": 1, "pairs": 2},
    }


def test_a_dataset_says_which_split_is_not_standard_and_what_it_shares(capsys):
    main(["data", "sample", "--json", "--dev", str(BUNDLED / "sample" / "test.csv")])
    splits = json.loads(capsys.readouterr().out)
    standard = {split: summary["standard"] for split, summary in splits.items()}
    assert standard == {"train": True, "dev": False, "test": True}
    assert [shared["exact"] for shared in splits["test"]["also_in"].values()] == [0, 10]


def test_the_sample_says_what_it_is(capsys):
    main(["data", "sample"])
    printed = capsys.readouterr()
    assert "model-written and model-labelled" in printed.err
    assert ["dialogues", "40", "10", "10"] in [line.split() for line in printed.out.splitlines()]


def test_fetch_says_where_a_dataset_is(capsys):
    main(["fetch", "sample"])
    assert str(BUNDLED / "sample") in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data", "mled"], "neither a file nor one of the datasets"),
        (["data", "-", "--edition", "diarelay"], "--edition applies to a dataset"),
        (["fetch", "iemocap"], "never downloaded"),
    ],
)
def test_a_wrong_request_is_refused(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(arguments)
