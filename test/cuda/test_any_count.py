"""A CUDA library with several batch sizes."""

from onnx_graphs import mixed_network
from toolchains import cuda_options, on_each_device


@on_each_device(("fp32", 87, "1,2,8"), ("fp16", 75, "2,16"))
def test_each_entry_and_any_count(graft_for, device, precision, architecture, case, tmp_path):
    options = [f"--dim=batch={case}", *cuda_options(precision, architecture)]
    printed = graft_for(device)("verify", mixed_network().save(tmp_path), *options).stdout
    assert printed.count("matches the reference") == 3
    assert "what it gets alone" in printed
