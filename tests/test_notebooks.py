"""The notebooks run from top to bottom, here on toy backbones."""

import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
# What each prints, and how many plots it draws.
EXPECTED = {
    "1_quick_start": (r"(neutral|joy|sadness|anger)  Ann: On Monday", 0),
    "2_reading_a_sweep": (r"(?s)utterance .* \(2\).*\d+ turns that DialogXL", 0),
    "3_inside_the_memories": (r"moves attention by at most [1-9]", 3),
}


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_a_notebook_runs(arguments, tmp_path, path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    (parameters,) = (cell for cell in notebook.cells if cell.metadata.get("tags") == ["parameters"])
    for name, architecture in (("ENCODER", "bert"), ("DECODER", "qwen3")):
        toy = arguments("", architecture, "trainer.max_epochs=1")[1:]
        parameters.source += f"\n{name} = {toy!r}"
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    printed, plots = EXPECTED[path.stem]
    assert re.search(printed, "".join(output.get("text", "") for output in outputs))
    assert sum("image/png" in output.get("data", {}) for output in outputs) == plots
