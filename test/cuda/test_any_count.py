"""A CUDA library with several batch sizes."""

from onnx_graphs import mixed_network
from toolchains import EMULATED_NVCC, PROGRAMS, cuda_options, on_each_device, succeed


@on_each_device(("fp32", 87, "1,2,8"), ("fp16", 75, "2,16"))
def test_each_entry_and_any_count(graft_for, device, precision, architecture, case, tmp_path):
    options = [f"--dim=batch={case}", *cuda_options(precision, architecture)]
    printed = graft_for(device)("verify", mixed_network().save(tmp_path), *options).stdout
    assert printed.count("matches the reference") == 3
    assert "what it gets alone" in printed


def test_a_bad_index_in_any_part_is_reported(graft_for, tmp_path):
    entry = """entry "{name}" {{
        %table = constant [1, 2, 3] : f32[3]
        %indices = input {{name = "indices"}} : i32[{batch}]
        %positions = check_index(%indices) {{size = 3}}
        %y = gather(%table, %positions) {{axis = 0}}
        output(%y) {{name = "y"}} }}"""
    entries = entry.format(name="run", batch=1) + entry.format(name="run_2", batch=2)
    (tmp_path / "model.graft").write_text(f'graft 1 metadata "graft.batch_sizes" = "1,2" {entries}')
    graft_for("nothing")("compile", tmp_path / "model.graft", "--target=cuda", "-o", tmp_path)
    succeed(EMULATED_NVCC, "-I.", PROGRAMS / "parts.c", "model.cu", cwd=tmp_path)
    succeed(tmp_path / "a.out")
