"""Using a finished run, from Python and from the command line."""

import io
import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file

import erc_bench
from erc_bench.cli import main
from erc_bench.data.catalogue import named
from erc_bench.data.locating import locate
from erc_bench.errors import UserError
from erc_bench.methods.saving import load_model
from erc_bench.training.composition import configure
from erc_bench.training.run import run
from tests.conftest import MODELS
from tests.helpers import assert_close, probability_table, read_predictions, read_result

TEST_FILE = str(locate(named("sample"), "test"))
TRAINED = ("optim.lr=3e-3", "seed=1")


def table(predictions):
    return torch.tensor([list(prediction.probabilities.values()) for prediction in predictions])


@pytest.fixture(scope="module")
def folder(finished):
    return finished("dialogxl", "xlnet", *TRAINED)


@pytest.fixture(scope="module")
def model(folder):
    return erc_bench.load(folder, device="cpu")


@pytest.mark.parametrize(
    "variant",
    [*MODELS, ("dialogxl", "bert", "model.role_embeddings=true"), ("dialogxl", "llama")],
    ids="-".join,
)
def test_live_batch_and_the_runs_own_predictions_agree(finished, sample, tmp_path, variant):
    folder = shutil.copytree(finished(*variant, *TRAINED), tmp_path / "moved")
    model, dialogues = erc_bench.load(folder, device="cpu"), sample.splits["test"]
    own = probability_table(read_predictions(folder))

    model.token_budget = 50
    batch = model.predict([[turn._asdict() for turn in dialogue.turns] for dialogue in dialogues])
    assert_close(table(p for predictions in batch for p in predictions), own)
    assert [p.label for ps in batch for p in ps] == [
        p["predicted"] for p in read_predictions(folder)
    ]

    # All conversations go on at once, and each is saved and restored before every turn.
    other, live = erc_bench.load(folder, device="cpu"), [[] for _ in dialogues]
    chats = [model.conversation() for _ in dialogues]
    for number in range(max(len(dialogue.turns) for dialogue in dialogues)):
        for index, dialogue in enumerate(dialogues):
            if number < len(dialogue.turns):
                chats[index].save(tmp_path / "state")
                chats[index] = other.conversation(tmp_path / "state")
                live[index].append(chats[index].add(*dialogue.turns[number][:2]))
    assert_close(table(p for predictions in live for p in predictions), own)


def test_kept_position_keys_follow_a_dialogue_that_outgrows_them(folder, sample):
    turns = [turn for dialogue in sample.splits["test"] for turn in dialogue.turns]
    turns.append(turns[0]._replace(text=" ".join(turn.text for turn in turns[:25])))
    chat = erc_bench.load(folder, device="cpu").conversation()
    live = table(chat.add(*turn[:2]) for turn in turns)

    plain, _ = load_model(folder / "model", torch.device("cpu"), torch.float32, None, None)
    encoded = plain.encode(turns)
    assert len(encoded[-1].ids) > 128
    assert_close(live, plain([encoded], [{}])[0].probabilities)


@pytest.mark.parametrize(
    "variant", [*MODELS[:2], ("dialogxl", "bert", "model.role_embeddings=true")], ids="-".join
)
def test_state_stops_growing_however_many_speak(finished, tmp_path, variant):
    chat, sizes = erc_bench.load(finished(*variant, *TRAINED), device="cpu").conversation(), []
    for number in range(100):
        chat.add(f"Guest {'ab'[number % 2] * 3}{1000 + number}", "Well, that is a surprise to me.")
        if number in (59, 99):
            chat.save(tmp_path / "state")
            sizes.append((tmp_path / "state").stat().st_size)
    assert sizes[1] == pytest.approx(sizes[0], abs=64)


def test_conversations_in_threads_share_one_model(finished, sample):
    model = erc_bench.load(finished(*MODELS[1], *TRAINED), device="cpu")

    def talk(dialogue):
        chat = model.conversation()
        return [chat.add(turn.speaker, turn.text) for turn in dialogue.turns]

    with ThreadPoolExecutor(4) as threads:
        together = list(threads.map(talk, sample.splits["test"]))
    assert together == list(map(talk, sample.splits["test"]))


def test_the_manuals_example_runs(folder, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "using-a-model.md").read_text()
    monkeypatch.chdir(tmp_path)
    capsys.readouterr()
    exec(page.partition("```python")[2].partition("```")[0], {"RUN": folder})
    labels = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert len(labels) == 4
    assert labels[:2] == labels[2:]


def test_state_is_refused_by_another_model_or_when_damaged(model, finished, tmp_path):
    chat = model.conversation()
    chat.add("Ann", "Hello.")
    chat.save(state := tmp_path / "state")
    with pytest.raises(UserError, match="different model"):
        erc_bench.load(finished("dialogxl", "xlnet")).conversation(state)
    save_file(load_file(state), newer := tmp_path / "newer", {"format_version": "99"})
    with pytest.raises(UserError, match="newer erc-bench"):
        model.conversation(newer)
    state.write_bytes(state.read_bytes()[:-10])
    with pytest.raises(UserError, match="damaged"):
        model.conversation(state)


@pytest.mark.parametrize(
    ("dialogues", "message"),
    [
        ([[{"speaker": "A", "text": "Hi"}, {"speaker": "B"}]], 'Dialogue 0, turn 1 has no "text"'),
        ([[], [{"text": "Hi"}]], 'Dialogue 1, turn 0 has no "speaker"'),
        ([[{"speaker": "A", "text": 7}]], '"text" must be a string, not int'),
        ([[{"speaker": "A", "text": "\ud800"}]], "surrogate"),
        ([[{"speaker": "A", "text": "a" * 100_001}]], "100,000 characters"),
        ([{"speaker": "A", "text": "Hi"}], "Dialogue 0 must be a list of turns"),
        ("Hi", "must be a list of dialogues"),
    ],
)
def test_bad_input_is_named(model, dialogues, message):
    with pytest.raises(UserError, match=message):
        model.predict(dialogues)


def test_a_refused_turn_leaves_the_conversation_as_it_was(model):
    chats = model.conversation(), model.conversation()
    for chat in chats:
        chat.add("Ann", "I lost my keys.")
    with pytest.raises(UserError):
        chats[0].add("Bo", None)
    assert (
        chats[0].add("Bo", "Oh.")
        == chats[1].add("Bo", "Oh.")
        != model.conversation().add("Bo", "Oh.")
    )


def test_empty_dialogues_and_over_long_turns(model):
    assert model.predict([]) == []
    with pytest.warns(UserWarning, match="1 over-long"):
        empty, (long, short), _ = model.predict(
            [[], [{"speaker": "", "text": t} for t in ("la " * 999, "")], []]
        )
    assert (empty, long.shortened, short.shortened) == ([], True, False)


def edit_description(**changes):
    def edit(folder):
        path = folder / "model" / "method.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))

    return edit


def drop_a_weight(folder):
    weights = load_file(path := folder / "model" / "trained.safetensors")
    del weights["classifier.1.bias"]
    save_file(weights, folder / "fewer")
    (folder / "fewer").replace(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / "result.json").unlink(), "not a finished run"),
        (lambda folder: (folder / "model/trained.safetensors").unlink(), "trained.safetensors"),
        (drop_a_weight, "classifier.1.bias"),
        (edit_description(method="os.system"), "never imported"),
        (edit_description(format_version=99), "newer erc-bench"),
    ],
)
def test_a_damaged_folder_is_named(folder, tmp_path, damage, message):
    damage(copy := shutil.copytree(folder, tmp_path / "run"))
    with pytest.raises(UserError, match=message):
        erc_bench.load(copy)


@pytest.mark.parametrize("variant", MODELS[:2], ids="-".join)
def test_only_a_frozen_backbone_is_needed_again(arguments, toy, tmp_path, variant):
    backbone = shutil.copytree(toy(variant[1]), tmp_path / "backbone")
    settings = [f"backbone.name={backbone}", f"results_dir={tmp_path}", "trainer.max_epochs=1"]
    folder = run(configure(arguments(*variant, *settings)))
    before = erc_bench.load(folder).conversation().add("A", "Oh!")
    moved = backbone.rename(tmp_path / "moved")
    if variant[0] == "diarelay":
        for wrong in (None, toy("llama")):
            with pytest.raises(UserError, match="trained on is not in"):
                erc_bench.load(folder, backbone=wrong)
    model = erc_bench.load(folder, backbone=moved if variant[0] == "diarelay" else None)
    assert model.conversation().add("A", "Oh!") == before


def test_predict_prints_the_runs_own_predictions(folder, capsys):
    capsys.readouterr()
    main(["predict", str(folder), TEST_FILE, "--device", "cpu"])
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert list(lines[0]) == ["dialogue", "turn", "speaker", "text", "predicted", "probabilities"]
    assert_close(probability_table(lines), probability_table(read_predictions(folder)))


def test_predict_reads_standard_input_and_ends_quietly_on_a_closed_pipe(folder):
    log = json.dumps([{"role": "user", "content": f"Turn {n}"} for n in range(2000)])
    command = [sys.executable, "-m", "erc_bench", "predict", folder]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:
        process.stdin.write(log)
        process.stdin.close()
        assert json.loads(process.stdout.readline())["text"] == "Turn 0"
        process.stdout.close()
        assert "Error" not in process.stderr.read()
    assert process.returncode == 0


def test_chat_remembers_until_a_new_conversation(folder, model, capsys, monkeypatch):
    typed = "Ann: We won!\n\nBo: Oh.\n/new\nBo: Oh.\nno name\n/quit\nAnn: unread\n"
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    capsys.readouterr()
    main(["chat", str(folder), "--device", "cpu"])
    _, in_context, new, alone, nameless = capsys.readouterr().out.splitlines()
    expected = model.conversation().add("Bo", "Oh.")
    assert alone.startswith(f"Bo: {expected.label} ")
    assert all(f"{label} {p:.0%}" in alone for label, p in expected.probabilities.items())
    assert (new, nameless[:2]) == ("New conversation.", "B:")
    assert in_context.startswith("Bo: ")


@pytest.mark.parametrize("data", ["sample", TEST_FILE])
def test_evaluate_gives_the_runs_own_scores(folder, capsys, data):
    capsys.readouterr()
    main(["evaluate", str(folder), "--data", data, "--json", "--device", "cpu"])
    assert (
        json.loads(capsys.readouterr().out).items()
        >= read_result(folder)["metrics"]["test"].items()
    )


def test_evaluate_refuses_other_labels(folder, tmp_path):
    (file := tmp_path / "other.csv").write_text("dialogue,text,label\n1,Hi,bored\n")
    with pytest.raises(SystemExit, match="'bored' is not one of"):
        main(["evaluate", str(folder), "--data", str(file)])


def test_help_and_import_do_not_load_torch():
    code = "import sys, erc_bench.cli, erc_bench.training.entry; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
