import pytest
import torch

from wordfuse import devices
from wordfuse.errors import InputError


def test_a_gpu_that_torch_cannot_use_is_passed_over_unless_it_was_asked_for(monkeypatch, capsys):
    def without_kernels(*_shape, device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", without_kernels)
    choose = devices.usable_device.__wrapped__
    assert choose("auto") == choose("cpu") == torch.device("cpu")
    assert "no kernel image" in capsys.readouterr().out
    with pytest.raises(InputError, match="device is cuda:1, but torch cannot use the GPU"):
        choose("cuda:1")
