"""An object's box and colour as a vector, so that a plain list of objects is enough."""

import torch
from torch import Tensor, nn

from slim3d.encoders.objects import Objects, cross, heading, mlp

_MOST_PEERS = 31


class AttributeEncoder(nn.Module):
    """With `context`, also how the object stands in the room and among others with its label."""

    def __init__(self, width: int, context: bool, viewpoint: bool) -> None:
        super().__init__()
        self.context, self.viewpoint = context, viewpoint
        self.mlp = mlp(22 + 46 * context + 16 * viewpoint, 256, width)
        self.peer_count = nn.Embedding(_MOST_PEERS + 1, width) if context else None
        if self.peer_count is not None:
            nn.init.normal_(self.peer_count.weight, std=0.2)

    def forward(self, objects: Objects) -> Tensor:
        parts = [_box(objects), _color(objects), _score(objects)]
        if self.context:
            parts.append(_context(objects))
        if self.viewpoint:
            parts.append(_seen_by_viewer(objects))
        encoded = self.mlp(torch.cat(parts, dim=-1).clamp(-8, 8))
        if self.peer_count is not None:
            encoded = encoded + self.peer_count(objects.peers.sum(2).clamp(max=_MOST_PEERS))
        return encoded


def _box(objects: Objects) -> Tensor:
    (x, y, z), sizes = objects.centers.unbind(-1), objects.sizes
    levels = torch.stack([x / 2, y / 2, z, z - sizes[..., 2] / 2, z + sizes[..., 2] / 2], dim=-1)
    return torch.cat([levels, sizes / 2, (sizes + 0.05).log()], dim=-1)


def _color(objects: Objects) -> Tensor:
    """Scans are dim and grey, so hue is given apart from brightness."""
    known = objects.colors[..., :1].isfinite()
    rgb = objects.colors.nan_to_num() / 255
    light = rgb.mean(-1, keepdim=True)
    hue = (rgb - light) / (light + 0.1)
    parts = [4 * (light - 0.4), 4 * (rgb - light), 4 * hue, 4 * hue.norm(dim=-1, keepdim=True), known]
    return torch.cat(parts, dim=-1) * known


def _score(objects: Objects) -> Tensor:
    """A detector's doubt. An object without a score is certain."""
    doubt = 1 - objects.scores.nan_to_num(1).clamp(0, 1)
    return torch.stack([2 * doubt, doubt.sqrt()], dim=-1)


def _context(objects: Objects) -> Tensor:
    plan, sizes = objects.centers[..., :2], objects.sizes
    reach = (plan.abs() + sizes[..., :2] / 2) * objects.valid[..., None]
    half_room = reach.amax(1, keepdim=True)
    to_walls = (half_room - reach).sort(-1).values
    outward = (plan / (half_room + 0.05)).norm(dim=-1)

    weights = objects.peers / objects.peers.sum(2, keepdim=True).clamp(min=1)
    group = weights @ plan
    from_group = plan - group
    facing = heading(group, 0.2)  # people tend to look at a group from the middle of the room
    color = _color(objects)
    compared = [
        (sizes + 0.05).log().sum(-1) / 2,
        (sizes[..., :2].amax(-1) + 0.05).log(),
        2 * sizes[..., 2],
        2 * objects.centers[..., 2],
        color[..., 0],
        color[..., 4] - color[..., 6],
        2 * outward,
        to_walls.sum(-1),
        cross(facing, from_group),
        from_group.norm(dim=-1),
    ]
    place = torch.stack([outward, (facing * from_group).sum(-1), facing.norm(dim=-1)], dim=-1)
    doubt = _score(objects)[..., :1]
    surer = doubt - weights @ doubt
    return torch.cat(
        [to_walls.log1p(), place, surer, _among_peers(objects, torch.stack(compared, -1))], dim=-1
    )


def _seen_by_viewer(objects: Objects) -> Tensor:
    position, forward = objects.viewer[:, None, :2], objects.viewer[:, None, 2:]
    offset = objects.centers[..., :2] - position
    ahead, left, distance = (offset * forward).sum(-1), cross(forward, offset), offset.norm(dim=-1)
    gap = (offset.abs() - objects.sizes[..., :2] / 2).clamp(min=0).norm(dim=-1)
    near = distance + 0.05
    place = [ahead / near, left / near, ahead / 2, left / 2, (4 * left).tanh(), near.log(), gap, near / near]
    parts = [torch.stack(place, -1), _among_peers(objects, torch.stack([left, gap], -1))]
    return torch.cat(parts, dim=-1) * forward.norm(dim=-1, keepdim=True)


def _among_peers(objects: Objects, values: Tensor) -> Tensor:
    """For each of `values [B, N, C]`: its lead over the peers' mean, their lowest and highest; its rank."""
    peers = objects.peers[..., None]
    lead = (values[:, :, None] - values[:, None]) * peers
    count = peers.sum(2).clamp(min=1)
    rank = (10 * lead).tanh().sum(2) / count
    return torch.cat(
        [lead.sum(2) / count, (4 * lead.amax(2)).tanh(), (4 * lead.amin(2)).tanh(), 2 * rank], -1
    )
