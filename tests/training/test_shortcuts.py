"""The recipe's settings for speed, beside plain float32."""

import shutil

import pytest
import tiny
import torch

from slim3d.model.loss import losses


def gradient(network):
    layouts = [network.lay_out(q, taught=True) for q in tiny.questions([tiny.scene(5), tiny.scene(9)])]
    network.train().zero_grad()
    losses(network, network.collate(layouts)).answer.backward()
    return torch.cat([p.grad.flatten() for p in network.parameters() if p.grad is not None])


@pytest.mark.parametrize("settings", [{}, tiny.EXTENDED], ids=["plain", "extended"])
def test_mixed_precision_changes_the_gradient_by_rounding_alone(settings):
    network = tiny.network(**settings)
    exact = gradient(network)
    network.backbone.mixed_precision = True
    assert 0 < (gradient(network) - exact).norm() < 0.03 * exact.norm()


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_compiled_layers_give_the_same_gradient():
    network = tiny.network()
    exact = gradient(network)
    network.backbone.compile_layers()
    assert (gradient(network) - exact).norm() < 1e-4 * exact.norm()
