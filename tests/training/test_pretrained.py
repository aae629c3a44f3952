import pytest
import torch
from huggingface_hub import constants

from mien.errors import WeightsError
from mien.models.catalogue import IMAGENET_RESNETS
from mien.models.weights import fetch
from mien.training.pretrained import from_imagenet, load_file
from mien.training.recipes import RECIPES
from tests.labels import portrait

BOW_TIE_SUIT_UNIFORM_TIE_CAP = {457, 834, 652, 906, 439, 667}  # ImageNet's classes


@pytest.mark.parametrize("name", ["resnet18", "heatmap"])
def test_the_published_weights_recognise_a_uniform_in_our_resnets(name, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    network = RECIPES[name].network(5).eval()
    try:
        terms = from_imagenet(network, None)
    except WeightsError:
        pytest.skip("needs the ImageNet weights from the hub")
    published = load_file(fetch(IMAGENET_RESNETS[network.backbone.depth]))
    picture = (torch.tensor(portrait("hopper")[0]).permute(2, 0, 1)[None] / 255 - 0.45) / 0.225
    with torch.no_grad():
        maps = network.backbone(picture.mean(1, keepdim=True) if name == "resnet18" else picture)
    classes = published["fc.weight"] @ maps[-1][0].mean((1, 2)) + published["fc.bias"]
    assert set(classes.topk(3).indices.tolist()) & BOW_TIE_SUIT_UNIFORM_TIE_CAP
    assert "ImageNet" in terms[0]
