"""For robots and headsets: a scene from your tracker's arrays, and a question from where you stand."""

from slim3d import Scene, SceneModel, Viewpoint

scene = Scene.from_arrays(
    centers=[[0.0, 0.37, -2.0], [-1.0, 0.45, -2.0], [1.0, 0.45, -2.0], [0.2, 0.8, -2.0]],
    sizes=[[1.2, 0.74, 0.8], [0.5, 0.9, 0.5], [0.5, 0.9, 0.5], [0.1, 0.12, 0.1]],
    labels=["table", "chair", "chair", "mug"],
    ids=["t1", "c1", "c2", "m1"],
    up="y",
)
me = Viewpoint(position=(0.0, 1.6, 0.0), forward=(0.0, 0.0, -1.0))

answer = SceneModel.load().find(scene, "the chair on my left", viewpoint=me)
if answer.found:
    print(answer.objects[0].id, answer.objects[0].center)  # in your own ids and axes
