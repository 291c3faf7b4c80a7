"""What each graph must return, from the trained modules and autograd alone."""

import torch
from torch import Tensor

from myofield_training.checkpoint import Checkpoint


def reference_outputs(
    checkpoint: Checkpoint, graph: str, inputs: dict[str, Tensor]
) -> list[Tensor]:
    """The outputs of `graph`, in the order of `myofield.bundle.GRAPHS`."""
    phases, count, _ = inputs["points"].shape

    def per_point(name: str) -> Tensor:
        """Each point gets its own copy of an input, and so its own gradient."""
        rows = inputs[name][:, None].expand(phases, count, *inputs[name].shape[1:])
        return rows.flatten(0, 1).clone().requires_grad_()

    points = inputs["points"].reshape(-1, 1, 3).clone().requires_grad_()
    moved, codes = points, []
    if "motion_codes" in inputs:
        codes.append(per_point("motion_codes"))
        moved = checkpoint.motion(points, codes[0], per_point("tau"))
    if graph == "motion":
        outputs = [moved[:, 0]]
    elif graph == "motion_gradient":
        rows = [
            torch.autograd.grad(moved[..., i].sum(), points, retain_graph=True)[0] for i in range(3)
        ]
        outputs = [moved[:, 0], torch.cat(rows, dim=1)]
    else:
        codes.insert(0, per_point("shape_code"))
        outputs = [checkpoint.shape(moved, codes[0])[:, 0]]
    if "field" in inputs:
        value = (outputs[0] * inputs["field"].flatten(0, 1)).sum(dim=1)
        by_points, *by_codes = torch.autograd.grad(value.sum(), [points, *codes])
        outputs = [value, by_points[:, 0], *(by_codes if graph == "fit_gradient" else [])]
    return [output.detach().unflatten(0, (phases, count)) for output in outputs]
