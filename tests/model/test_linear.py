import pytest
import torch

from slim3d.model import linear as quick


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this PyTorch has no oneDNN")
@pytest.mark.parametrize(("trained", "biased"), [(True, True), (True, False), (False, False)])
@pytest.mark.parametrize("shape", [(7, 24), (3, 5, 24), (2, 3, 4, 24)])
def test_it_has_the_values_and_gradients_of_torchs(monkeypatch, trained, biased, shape):
    monkeypatch.setattr(quick, "_ON_AMD", True)
    monkeypatch.setattr(quick, "_WORTH_IT", 1)
    torch.manual_seed(0)
    layer = torch.nn.Linear(24, 10, biased).requires_grad_(trained)
    x = torch.randn(shape[::-1]).permute(*reversed(range(len(shape)))).requires_grad_()
    wanted = [x, *(p for p in layer.parameters() if trained)]
    expected = layer(x)
    quick.quicken(layer)
    found = layer(x)
    assert "Product" in found.grad_fn.name()
    torch.testing.assert_close(found, expected)
    for ours, theirs in zip(
        *(torch.autograd.grad(y.sin().sum(), wanted) for y in (found, expected)), strict=True
    ):
        torch.testing.assert_close(ours, theirs)
    with torch.inference_mode():
        torch.testing.assert_close(layer(x), expected)
