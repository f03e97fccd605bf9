import pytest
import torch

from slim3d.model.dropout import QuickDropout


def test_it_drops_its_share_keeps_the_mean_and_follows_torchs_seed():
    dropout, ones = QuickDropout(0.2), torch.ones(333, 301, requires_grad=True)
    torch.manual_seed(0)
    first, second = dropout(ones), dropout(ones)
    assert first.unique().tolist() == [0, 1.25]
    assert (first == 0).float().mean().item() == pytest.approx(0.2, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), ones)[0], first)
    torch.manual_seed(0)
    assert torch.equal(dropout(ones), first)
    assert not torch.equal(first, second)
    assert torch.equal(dropout.eval()(ones), ones)
