"""The datasets that conf/data describes, and the settings of each."""

from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from erc_bench.data.readers.cells import clean_label
from erc_bench.data.readers.columns import Columns
from erc_bench.dialogue import Headline
from erc_bench.errors import UserError
from erc_bench.settings import CONF, Settings

SPLITS = ("train", "dev", "test")

Label = Annotated[str, AfterValidator(clean_label)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class PublishedSplit(Settings):
    content: str  # the hash of its dialogues, as `erc-bench data` prints it
    files: dict[str, str | None]  # name -> SHA-256 for a download; the first holds the turns


class Release(Settings):
    """One published edition of a dataset."""

    edition: str | None = None
    folders: tuple[str, ...]  # where it may be below ERC_BENCH_DATA
    how_to_get: str | None = None  # for a dataset that cannot be downloaded
    splits: dict[str, PublishedSplit]


class DataSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    title: str | None = None
    note: str | None = None  # what to bear in mind about scores on it
    edition: str | None = None

    labels: tuple[Label, ...] | None = None  # those in train, if None
    aliases: dict[Label, Label | None] | None = None  # None leaves a turn unlabelled
    headline: Headline = "weighted_f1"
    background: Label | None = None

    folder: UserPath | None = None
    train: UserPath | None = None
    dev: UserPath | None = None
    test: UserPath | None = None
    columns: Columns = Columns()
    holdout: float = Field(0.1, gt=0, lt=0.5)  # of train's dialogues, for each split with no file
    split_seed: int = 0

    url: str | None = None
    releases: tuple[Release, ...] = ()

    @property
    def release(self) -> Release | None:
        return next((each for each in self.releases if each.edition == self.edition), None)

    @property
    def held_out(self) -> list[str]:
        """The splits that have no file of their own, and are drawn from train's."""
        return [] if self.releases else [s for s in ("dev", "test") if getattr(self, s) is None]

    def described(self) -> dict[str, Any]:
        """The settings for a run's record and identity: nothing about where the files were."""
        kept = {"name", "edition", "labels", "aliases", "headline", "background", "columns"}
        drawn = {"holdout", "split_seed"} if self.held_out else set()
        return self.model_dump(mode="json", include=kept | drawn)

    @model_validator(mode="after")
    def _check_edition(self) -> Self:
        editions = [release.edition for release in self.releases if release.edition]
        if editions and self.edition not in editions:
            raise ValueError(f"edition={self.edition} is not one of {', '.join(editions)}.")
        if self.edition and not editions:
            raise ValueError(f"edition does not apply: {self.name} has only one.")
        return self

    @model_validator(mode="after")
    def _check_files(self) -> Self:
        for name in ("holdout", "split_seed"):
            if not self.held_out and getattr(self, name) != DataSettings.model_fields[name].default:
                raise ValueError(f"{name} does not apply: dev and test have files of their own.")
        if self.folder and (not self.releases or (self.train and self.dev and self.test)):
            raise ValueError("folder does not apply: data.train, dev and test name the files.")
        if self.url and (not self.release or self.release.how_to_get):
            raise ValueError(f"url does not apply: {self.name} is never downloaded.")
        return self

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if self.labels and len(set(self.labels)) < len(self.labels):
            raise ValueError("labels has a name twice.")
        return self


def names() -> list[str]:
    return sorted(path.stem for path in (CONF / "data").glob("*.yaml"))


def named(name: str, **overrides: Any) -> DataSettings:
    """The settings that `data=NAME` selects, without Hydra."""
    if name not in names():
        raise UserError(f"There is no dataset {name!r}. Choose from {', '.join(names())}.")
    values = yaml.safe_load((CONF / "data" / f"{name}.yaml").read_text(encoding="utf-8"))
    return DataSettings.parse(values | overrides, "data")
