from slim3d.evaluation.generated import score
from slim3d.tasks.example import mentions
from slim3d.tasks.prediction import Prediction
from slim3d.tasks.rooms import FAMILIES, generate_examples


def test_true_answers_score_one_and_others_do_not():
    examples = [e for e in generate_examples(0, 400) if e.kind != "describe" or len(mentions(e.answer)) > 1]

    def predictions(shift, word=None):
        for e in examples:
            parts = [p if isinstance(p, str) else (p + shift) % len(e.scene) for p in e.answer]
            text = "".join(word or p if isinstance(p, str) else e.scene.labels[p] for p in parts)
            yield Prediction(
                e.key, e.scene.scene_id, text, tuple(e.scene.ids[row] for row in mentions(parts))
            )

    assert score(examples, list(predictions(0))) == dict.fromkeys(FAMILIES, 1.0)
    assert max(score(examples, list(predictions(1, " maybe "))).values()) < 0.5
