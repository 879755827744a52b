import json

import pytest

from erc_bench.data.catalogue import named, names
from erc_bench.data.corpus import load_corpus
from erc_bench.data.locating import BUNDLED
from erc_bench.dialogue import LabelSet
from erc_bench.errors import UserError

SAMPLE = BUNDLED / "sample"
HEADER = "dialogue,text,label\n"
TWO_LABELS = HEADER + "1,a,joy\n2,b,fear\n"


def ids(corpus):
    return {split: {d.id for d in dialogues} for split, dialogues in corpus.splits.items()}


def test_the_sample_is_standard_and_has_every_label_in_every_split():
    corpus = load_corpus(named("sample"))
    assert corpus.standard
    for dialogues in corpus.splits.values():
        assert {turn.label for d in dialogues for turn in d.turns} == set(corpus.labels.names)


def test_identity_follows_what_was_read_and_not_the_bytes(write):
    text = (SAMPLE / "dev.csv").read_text()
    header, *rows = text.splitlines()
    rows.sort(key=lambda row: row.split(",")[0], reverse=True)
    resaved = write("\r\n".join([header.upper(), *rows]).encode("utf-16"))
    assert load_corpus(named("sample", dev=resaved)).standard
    for old, new in (("Kira", "Kiri"), ("joy", "anger"), ("bank", "Bank"), ("\n42,", "\n41,")):
        corpus = load_corpus(named("sample", dev=write(text.replace(old, new, 1))))
        assert (corpus.standard, corpus.title) == (False, "sample (non-standard)")


def test_a_split_that_is_not_asked_for_is_not_opened(tmp_path):
    corpus = load_corpus(named("sample", test=tmp_path / "absent.csv"), ["train", "dev"])
    assert list(corpus.splits) == list(corpus.hashes) == ["train", "dev"]


def test_one_file_is_split_by_dialogue_with_a_seed_of_its_own():
    settings = named("custom", train=SAMPLE / "train.csv")
    splits = ids(load_corpus(settings))
    assert [len(split) for split in splits.values()] == [32, 4, 4]
    assert len(set.union(*splits.values())) == 40
    assert ids(load_corpus(settings, ["dev"])) == {"dev": splits["dev"]}
    assert ids(load_corpus(named("custom", train=settings.train, split_seed=1))) != splits


def test_a_rare_label_stays_in_train(write):
    path = write(HEADER + "".join(f"{n},a,joy\n" for n in range(4)) + "rare,b,awe")
    for seed in range(10):
        assert "rare" in ids(load_corpus(named("custom", train=path, split_seed=seed)))["train"]


def test_aliases_merge_labels_or_leave_turns_unlabelled():
    aliases = {"Anger": "Bad", "sadness": "bad", "neutral": None}
    corpus = load_corpus(named("custom", train=SAMPLE / "train.csv", aliases=aliases))
    assert corpus.labels == LabelSet(("bad", "joy"))


def test_a_test_file_is_enough_to_score_on(write):
    settings = named("custom", test=write(TWO_LABELS), labels=["joy", "fear", "awe"])
    assert load_corpus(settings, ["test"]).labels.names == ("joy", "fear", "awe")


@pytest.mark.parametrize(
    ("dev", "message"),
    [
        (HEADER + "1,a,joy\n1,b,awe", r"line 3: the label 'awe' is not one of .* \(fear, joy\)"),
        (HEADER, "is empty"),
        ("dialogue,text\n1,a", "no labelled turn for dev"),
        ("text,label\na,joy", "line 2: no dialogue id column"),
    ],
)
def test_a_split_that_cannot_be_scored_is_refused(dev, message, write):
    settings = named("custom", train=write(TWO_LABELS), dev=write(dev, "dev.csv"), test="unread")
    with pytest.raises(UserError, match=rf"dev\.csv.*{message}"):
        load_corpus(settings, ["train", "dev"])


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("mled", {}, "Choose from .*meld"),
        ("meld", {"edition": "diarelay"}, "edition does not apply"),
        ("meld", {"split_seed": 1}, "split_seed does not apply"),
        ("meld", {"columns": {"txt": "a"}}, "data.columns.txt is not a setting"),
        ("iemocap", {"edition": "2008"}, "not one of dialogxl, diarelay"),
        ("iemocap", {"url": "http://127.0.0.1"}, "never downloaded"),
        ("custom", {"folder": "."}, "folder does not apply"),
        ("custom", {"dev": "a", "test": "b", "holdout": 0.2}, "holdout does not apply"),
        ("custom", {"labels": ["joy", "Joy"]}, "a name twice"),
        ("custom", {}, "set data.train=FILE"),
        ("custom", {"train": SAMPLE / "dev.csv", "holdout": 0.49}, "too few labelled dialogues"),
        ("sample", {"background": "calm"}, "not one of neutral"),
    ],
)
def test_a_wrong_setting_is_an_error(name, overrides, message):
    with pytest.raises(UserError, match=message):
        load_corpus(named(name, **overrides))


@pytest.mark.parametrize("name", names())
def test_a_record_holds_no_path_or_address(name):
    described = named(name, train="/home/me/a.csv").described()
    assert described["name"] == name
    assert "/" not in json.dumps(described)
