"""The score to beat: logistic regression on the TF-IDF of the target turn's words and pairs."""

import argparse
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from erc_bench.data.catalogue import named
from erc_bench.data.corpus import Corpus, load_corpus
from erc_bench.dialogue import Dialogue
from erc_bench.evaluation import external
from erc_bench.evaluation.records import ScoredTurn

_TOKEN = r"\w+|[^\w\s]"  # punctuation carries emotion too


def floor(corpus: Corpus) -> list[ScoredTurn]:
    """Test predictions, with the penalty and class weights that are best on dev."""
    turns = [d.turns[number] for d, number in _labelled(corpus.splits["train"])]
    models = (
        make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), token_pattern=_TOKEN, min_df=2, sublinear_tf=True),
            LogisticRegression(C=inverse_penalty, class_weight=weights, max_iter=1000),
        ).fit([turn.text for turn in turns], [turn.label for turn in turns])
        for inverse_penalty, weights in product((1, 3, 10), (None, "balanced"))
    )

    def on_dev(model: Any) -> float:
        return external.measure(_predict(model, corpus.splits["dev"]), corpus).headline

    return _predict(max(models, key=on_dev), corpus.splits["test"])


def _predict(model: Any, dialogues: Sequence[Dialogue]) -> list[ScoredTurn]:
    places = _labelled(dialogues)
    labels = model.predict([dialogue.turns[number].text for dialogue, number in places]).tolist()
    return [ScoredTurn.of(*place, label) for place, label in zip(places, labels, strict=True)]


def _labelled(dialogues: Sequence[Dialogue]) -> list[tuple[Dialogue, int]]:
    return [(d, number) for d in dialogues for number, turn in enumerate(d.turns) if turn.label]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m results.floor", description=__doc__)
    parser.add_argument("datasets", metavar="NAME", nargs="+")
    for name in parser.parse_args(arguments).datasets:
        corpus = load_corpus(named(name))
        print(external.save(floor(corpus), corpus, Path("runs"), "TF-IDF", "", seed=0))


if __name__ == "__main__":
    main()
