"""The published counts, and the copies in circulation. Each test skips if its data is absent."""

from collections import Counter

import pytest

from erc_bench.data.catalogue import named
from erc_bench.data.corpus import load_corpus
from erc_bench.data.reading import read_dialogues
from erc_bench.data.summary import copies
from erc_bench.errors import UserError

# Dialogues, turns and scored turns in train, dev and test; then the labels in test.
PUBLISHED = {
    "meld": (
        [(1038, 9989, 9989), (114, 1109, 1109), (280, 2610, 2610)],
        "neutral 1256 surprise 281 fear 50 sadness 208 joy 402 disgust 68 anger 345",
    ),
    "emorynlp": (
        [(713, 9934, 9934), (99, 1344, 1344), (85, 1328, 1328)],
        "neutral 349 joyful 282 scared 182 mad 113 peaceful 159 powerful 145 sad 98",
    ),
    "dailydialog": (
        [(11118, 87170, 87170), (1000, 8069, 8069), (1000, 7740, 7740)],
        "neutral 6321 anger 118 disgust 47 fear 17 happiness 1019 sadness 102 surprise 116",
    ),
    "iemocap": (
        [(100, 6490, 4778), (20, 1401, 980), (31, 2196, 1622)],
        "happy 143 sad 245 neutral 384 angry 170 excited 299 frustrated 381",
    ),
}


def labels(*splits):
    return Counter(turn.label for split in splits for d in split for turn in d.turns)


def counts(corpus):
    return [
        (len(split), labels(split).total(), labels(split).total() - labels(split)[None])
        for split in corpus.splits.values()
    ]


@pytest.mark.parametrize("name", PUBLISHED)
def test_counts_are_the_published_ones(name, real):
    real(name)
    corpus = load_corpus(named(name))
    test = labels(corpus.splits["test"])
    in_test = " ".join(f"{label} {test[label]}" for label in corpus.labels.names)
    assert (counts(corpus), in_test) == PUBLISHED[name]
    assert corpus.standard


def test_diarelays_iemocap_has_no_unlabelled_turns_and_more_happy_ones(real):
    real("other/iemocap_1623"), real("iemocap")
    ours, theirs = (load_corpus(named("iemocap", edition=e)) for e in ("dialogxl", "diarelay"))
    assert counts(theirs) == [(108, 5163, 5163), (12, 647, 647), (31, 1623, 1623)]
    assert labels(*theirs.splits.values()) - labels(*ours.splits.values()) == {"happy": 53}
    assert (theirs.standard, theirs.title) == (True, "IEMOCAP (diarelay edition)")


def test_uscs_layout_gives_the_same_dialogue_as_the_json(real):
    (dialogue,) = read_dialogues(real("other/iemocap_release"))
    assert dialogue == read_dialogues(real("iemocap/train_data.json"))[0]


@pytest.mark.parametrize(
    ("name", "split", "copy"),
    [
        ("meld", "dev", "meld_2019/dev_sent_emo.csv"),
        ("emorynlp", "dev", "emorynlp_release/emotion-detection-dev.json"),
        ("dailydialog", "dev", "dailydialog_2017/validation.zip"),
        ("dailydialog", "test", "dailydialog_2017/test.zip"),
    ],
)
def test_a_faithful_copy_is_standard(name, split, copy, real):
    assert load_corpus(named(name, **{split: real(f"other/{copy}")}), [split]).standard


def test_the_subset_never_passes_as_emorynlp(real):
    subset = real("other/emorynlp_subset/emorynlp_test_final.csv")
    corpus = load_corpus(named("emorynlp", test=subset), ["test"])
    assert (counts(corpus), corpus.title) == ([(79, 984, 984)], "EmoryNLP (non-standard)")


def test_the_2017_dailydialog_lacks_a_label(real):
    with pytest.raises(UserError, match="line 7852: 12 turns but 11 labels"):
        read_dialogues(real("other/dailydialog_2017/train.zip"))


def test_dailydialog_has_test_dialogues_in_train(real):
    real("dailydialog")
    test, train = load_corpus(named("dailydialog"), ["test", "train"]).splits.values()
    assert copies(test, train) == {"exact": 93, "ignoring_case_and_punctuation": 151}
