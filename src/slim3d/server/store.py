"""Uploaded scenes, in memory."""

from collections import OrderedDict

from slim3d.scene import Scene


class UnknownScene(Exception):
    def __init__(self) -> None:
        super().__init__(
            "No stored scene has that key; it may have made way for newer ones. Upload it with POST /scenes, "
            "or send the scene itself. The server reads no files."
        )


class Store:
    """When it is full, the scene that has gone longest unused makes way."""

    def __init__(self, limit: int) -> None:
        self._limit, self._scenes = limit, OrderedDict[str, Scene]()

    def __len__(self) -> int:
        return len(self._scenes)

    def put(self, key: str, scene: Scene) -> None:
        self._scenes[key] = scene
        self._scenes.move_to_end(key)
        if len(self) > self._limit:
            self._scenes.popitem(last=False)

    def get(self, key: str) -> Scene:
        if key not in self._scenes:
            raise UnknownScene
        self._scenes.move_to_end(key)
        return self._scenes[key]

    def remove(self, key: str) -> None:
        if self._scenes.pop(key, None) is None:
            raise UnknownScene
