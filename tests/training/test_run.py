import errno
import os
import socket
import subprocess
import sys
import time
from collections import Counter

import pytest
import tiny
import torch
from safetensors.torch import load_file

from slim3d import InputError, SceneModel
from slim3d.files import read_jsonl
from slim3d.masks.sequence import Segment, is_open
from slim3d.model import folder as model_folder
from slim3d.tasks.example import Example
from slim3d.tasks.folder import DataFolder
from slim3d.training.recipe import read_recipe
from slim3d.training.run import train
from slim3d.training.sources import Mixture
from slim3d.training.step import accumulate

SHORT = [
    "backbone.width=16",
    "backbone.heads=2",
    "train.batch=4",
    "train.examples=48",
    "train.length_groups=4",
]
SHORT += ["train.checkpoint_every=5", "train.validation_examples=8"]


def recipe(out, *more):
    return read_recipe("tiny", [*SHORT, f"out={out}", *more])


def command(out, *more):
    return [
        "-m",
        "slim3d",
        "train",
        "tiny",
        "--device=cpu",
        *(f"--set={s}" for s in (*SHORT, f"out={out}", *more)),
    ]


def losses(out):
    return [row["loss"] for row in read_jsonl(out / "log.jsonl")]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, scene = DataFolder.create(tmp_path_factory.mktemp("data")), tiny.scene()
    folder.write_scenes("truth", [scene])
    for task, count in {"first": 7, "second": 21}.items():
        rows = [Example(scene, "ask", (task,), ("yes", n % 7), key=f"{task}{n}") for n in range(count)]
        folder.write_examples(task, "train", "truth", rows)
    return folder


def test_it_learns_and_says_so_beside_chance(tmp_path):
    path = train(
        read_recipe(
            "tiny",
            [
                f"out={tmp_path}",
                "train.examples=640",
                "train.batch=16",
                "data.on_rooms={}",
                "data.on_rooms.find_distance=1",
            ],
        )
    )
    last = list(read_jsonl(tmp_path / "log.jsonl"))[-1]
    assert last["on_rooms/accuracy"] > 3 * last["on_rooms/chance"] > 0
    assert list((tmp_path / "curves").glob("events.*"))
    assert SceneModel.load(path).find(tiny.scene(), "the door").objects


def test_a_killed_run_resumes_with_the_losses_of_an_unbroken_one(tmp_path, capsys):
    longer = "train.examples=320"
    process = subprocess.Popen([sys.executable, *command(tmp_path / "killed", longer)])
    while not (tmp_path / "killed/log.jsonl").exists() and process.poll() is None:
        time.sleep(0.01)
    process.kill()
    process.wait()
    assert not (tmp_path / "killed/model").exists()
    paths = [train(recipe(tmp_path / name, longer), "cpu") for name in ("killed", "whole")]
    assert "Resuming" in capsys.readouterr().err
    assert losses(tmp_path / "killed") == losses(tmp_path / "whole")
    torch.testing.assert_close(*(load_file(path / "weights.safetensors") for path in paths), rtol=0, atol=0)


def test_a_full_disk_leaves_the_last_checkpoint_and_lora_resumes_exactly(tmp_path, monkeypatch):
    lora = [f"backbone.name={tiny.saved_decoder(tmp_path / 'base')}", "train.optimizer=adamw"]
    save = model_folder.save_file

    def fills_up(tensors, path, notes):
        save(tensors, path, notes)
        if (tmp_path / "broken/latest/model.json").exists():
            os.truncate(path, 100)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(model_folder, "save_file", fills_up)
        with pytest.raises(OSError, match="No space"):
            train(recipe(tmp_path / "broken", *lora), "cpu")
    train(recipe(tmp_path / "broken", *lora, "train.recompute=true"), "cpu")
    train(recipe(tmp_path / "whole", *lora), "cpu")
    assert losses(tmp_path / "broken") == losses(tmp_path / "whole")


def test_two_processes_have_the_losses_of_one(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        place = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1]), "WORLD_SIZE": "2"}
    place["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    ranks = [
        subprocess.Popen(
            [sys.executable, *command(tmp_path / "two")], env=os.environ | place | {"RANK": rank}
        )
        for rank in "01"
    ]
    assert [process.wait(600) for process in ranks] == [0, 0]
    train(recipe(tmp_path / "one"), "cpu")
    assert losses(tmp_path / "two") == pytest.approx(losses(tmp_path / "one"), rel=1e-3)


def test_another_recipe_does_not_overwrite_a_run_and_init_goes_on_from_it(tmp_path):
    path = train(recipe(tmp_path / "a"))
    with pytest.raises(InputError, match=r"mask\.k_max was 10, and is now 4"):
        train(recipe(tmp_path / "a", "mask.k_max=4"))
    train(recipe(tmp_path / "b", f"init={path}"))
    assert losses(tmp_path / "b")[0] < losses(tmp_path / "a")[0]
    with pytest.raises(InputError, match="not that of init"):
        train(recipe(tmp_path / "c", f"init={path}", "mask.k_max=4"))


def test_the_recipes_learning_rate_is_the_one_used(tmp_path):
    train(recipe(tmp_path, "train.learning_rate=0.002", "train.micro_batch=1"))
    assert max(row["learning_rate"] for row in read_jsonl(tmp_path / "log.jsonl")) == 0.002


def test_accumulation_gives_the_gradient_of_the_whole_batch(tmp_path):
    found = []
    for split in ([], ["train.micro_batch=3"]):
        network = tiny.network(**tiny.EXTENDED)
        layouts = [network.lay_out(q, taught=True) for q in tiny.questions([tiny.scene(4), tiny.scene(9)])]
        loss = accumulate(network, layouts, recipe(tmp_path, *split), 0)
        found.append([loss, *(parameter.grad for parameter in network.parameters())])
    torch.testing.assert_close(*found)


def test_the_mix_keeps_its_shares_in_any_order_and_sees_each_example_once_an_epoch(data):
    def drawn(tasks):
        settings = recipe("unused", f"data.folder={data.path}", "data.on_rooms={}", f"data.tasks={tasks}")
        mixture = Mixture(settings.data, 0)
        return [example.key for start in range(0, 84, 6) for example in mixture.draw(start, start + 6)]

    keys = drawn("{first = 1, second = 1}")
    assert keys == drawn("{second = 1, first = 1}")
    assert {(key[:5], times) for key, times in Counter(keys).items()} == {("first", 6), ("secon", 2)}


def test_every_missing_task_is_named_at_once(tmp_path, data):
    with pytest.raises(InputError, match=r"nr3d\.train, sr3d\.train"):
        train(recipe(tmp_path, f"data.folder={data.path}", "data.tasks={sr3d = 1, first = 1, nr3d = 1}"))


def test_a_mask_of_ones_own_is_one_function_named_in_a_recipe(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import torch\ndef within(centers, valid, metres):\n    return torch.cdist(centers, centers) < metres"
    )
    (tmp_path / "mine.toml").write_text(
        'extends = "tiny"\n[mask]\nobjects = "mine.py:within"\noptions = { metres = 2.5 }\n'
    )
    path = train(read_recipe(tmp_path / "mine.toml", [*SHORT, f"out={tmp_path / 'run'}"]))
    network, scene = SceneModel.load(path, device="cpu", trust_code=True).network, tiny.scene()
    layout = network.lay_out(tiny.questions([scene])[0], taught=False)
    objects, centers = layout.segment == Segment.OBJECTS, torch.tensor(scene.centers)
    seen = is_open(network.inputs(network.collate([layout])).mask)[0, 0]
    assert torch.equal(seen[objects][:, objects], torch.cdist(centers, centers) < 2.5)
