"""Our own results: the README shows the records, and the floor is chosen on dev."""

from dataclasses import replace

from erc_bench.evaluation.external import measure
from erc_bench.evaluation.records import Metrics
from results.floor import floor
from results.publish import README, recorded, with_table


def test_the_readmes_table_is_that_of_the_records():
    readme, grid = README.read_text("utf-8"), recorded()
    assert with_table(readme, grid) == readme, "Run `make results`."
    assert all(f"{cell.mean:.2f}" in readme for cell in grid.cells)


def test_each_figure_is_from_whole_runs_with_the_defaults_on_the_published_data():
    for cell in recorded().cells:
        assert cell.column.standard
        assert not cell.row.marks
        assert set(dict(cell.row.overrides)) <= {"trainer.max_epochs"}
        for run in cell.runs:
            test = run.metrics("test")
            assert (
                abs(Metrics.of(test.confusion, cell.column.labels).headline - test.headline) < 1e-9
            )


def test_the_floor_learns_and_reads_no_test_label(sample):
    def all_joy(dialogue):
        return dialogue._replace(turns=[turn._replace(label="joy") for turn in dialogue.turns])

    relabelled = replace(
        sample, splits=sample.splits | {"test": [*map(all_joy, sample.splits["test"])]}
    )
    turns = floor(sample)
    assert [turn.predicted for turn in floor(relabelled)] == [turn.predicted for turn in turns]
    on_train = replace(sample, splits=sample.splits | {"test": sample.splits["train"]})
    assert measure(floor(on_train), sample).headline > 70
