"""Generated rooms and their questions, as a task in a data folder."""

from dataclasses import replace

from slim3d.scene import Scene
from slim3d.tasks.folder import DataFolder
from slim3d.tasks.rooms import generate_examples

TASK = "generated"


def write_generated(folder: DataFolder, count: int, seed: int) -> None:
    """`count` training examples, and a tenth as many in the rooms and wording that training never sees."""
    for split, size in (("train", count), ("val", max(1, count // 10))):
        scene_set, examples = f"{TASK}-{split}", []
        scenes: dict[Scene, Scene] = {}
        for number, example in enumerate(generate_examples(seed, size, held_out=split == "val")):
            if example.scene not in scenes:
                scenes[example.scene] = replace(
                    example.scene, scene_id=f"{split}-{seed}-{size}-{len(scenes)}"
                )
            examples.append(replace(example, scene=scenes[example.scene], key=f"{split}-{seed}-{number}"))
        folder.write_scenes(scene_set, scenes.values())
        folder.write_examples(TASK, split, scene_set, examples)
