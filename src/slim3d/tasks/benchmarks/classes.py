"""ScanRefer's 18 classes, which decide "unique" and which Scan2Cap's server asks for."""

from pathlib import Path

from slim3d.scene.readers.scannet import read_label_map

CLASSES = (
    *("cabinet", "bed", "chair", "sofa", "table", "door", "window", "bookshelf", "picture", "counter"),
    *("desk", "curtain", "refrigerator", "shower curtain", "toilet", "sink", "bathtub", "others"),
)
OTHERS = CLASSES.index("others")


def read_classes(label_map: Path) -> dict[str, int]:
    """The class of each label. Annotations use the map's raw names, and proposals its categories."""
    rows = read_label_map(label_map)
    return {
        row[column]: CLASSES.index(row["nyu40class"]) if row["nyu40class"] in CLASSES else OTHERS
        for column in ("category", "raw_category")
        for row in rows
    }
