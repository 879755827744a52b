"""Published scores, to be shown apart from ours."""

from importlib.resources import files

import yaml

from erc_bench.evaluation.formats import Table
from erc_bench.evaluation.grid import Grid
from erc_bench.evaluation.tables import METRIC_TITLES


def published_table(grid: Grid) -> Table:
    """Whatever is published for the standard datasets of `grid`, in the same metrics."""
    metrics = {key.data: cells[0].metric for key, cells in grid.columns.items() if key.standard}
    papers = yaml.safe_load(files(__package__).joinpath("published.yaml").read_bytes())
    sources: list[str] = []
    rows = []
    for paper in papers:
        for system in paper["systems"]:
            scores = [system["scores"].get(data, {}).get(each) for data, each in metrics.items()]
            if not any(scores):
                continue
            if paper["source"] not in sources:
                sources.append(paper["source"])
            rows.append(
                [
                    f"{system['name']} [{sources.index(paper['source']) + 1}]",
                    system["backbone"],
                    paper["protocol"],
                    ", ".join(system.get("uses", [])),
                    str(system.get("seeds", "")),
                    *(f"{score:.2f}" if score else "" for score in scores),
                ]
            )
    header = ["Method", "Backbone", "Protocol", "Also uses", "Seeds"]
    titles = [f"{data} {METRIC_TITLES[metric]}" for data, metric in metrics.items()]
    notes = [
        "Published, not measured here: protocols and data editions differ.",
        *(f"[{number}] {source}." for number, source in enumerate(sources, start=1)),
    ]
    return Table("Published test scores", [*header, *titles], rows, 4, notes)
