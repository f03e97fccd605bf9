"""One question of each type, put to the starter model about the room that comes with it."""

from slim3d import SAMPLE_ROOM, Scene, SceneModel, Viewpoint

scene = Scene.load(SAMPLE_ROOM)
model = SceneModel.load()
print(f"{SAMPLE_ROOM}: {len(scene)} objects\n")

for text in ["the armchair next to the plant", "the piano"]:
    answer = model.find(scene, text)
    result = f"{answer.text}, {answer.objects[0].probability:.0%}" if answer.found else "probably nothing"
    print(f"find       {text}\n           {result}")

text = "the chairs at the dining table"
print(f"find_all   {text}\n           {model.find_all(scene, text).text}")

print(f"describe   27\n           {model.describe(scene, 27).text}")

for text in ["How many windows are there?", "What is on the dining table?"]:
    print(f"ask        {text}\n           {model.ask(scene, text).text}")

here = Viewpoint(position=(0.5, -1.0, 0.0), forward=(0.0, 1.0, 0.0))
text = "Is the plant on my left or right?"
answer = model.ask(scene, text, viewpoint=here)
print(f"situated   {text} (at {here.position}, facing +y)\n           {answer.text}")
