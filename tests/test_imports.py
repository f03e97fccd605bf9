import ast
from pathlib import Path

import slim3d

# A part may import those before it.
ORDER = [
    *("errors", "files", "progress", "settings", "hub", "listening", "scene", "display", "masks", "scan"),
    *("encoders", "prompt", "model", "tasks", "metrics", "answers", "explanation", "api", "training"),
    *("evaluation", "interop", "ablation", "pictures", "viewer", "server", "cli", "__main__"),
]
# A notebook asks a scene for its picture, and the hook that serves it names what else it can draw.
NOTEBOOK = {("scene", "display"), ("display", "answers"), ("display", "prompt")}


def test_imports_point_one_way():
    root, backwards = Path(slim3d.__file__).parent, set()
    for path in set(root.rglob("*.py")) - {root / "__init__.py"}:
        part = path.relative_to(root).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("slim3d."):
                used = node.module.split(".")[1]
                if ORDER.index(used) > ORDER.index(part):
                    backwards.add((part, used))
    assert backwards <= NOTEBOOK
