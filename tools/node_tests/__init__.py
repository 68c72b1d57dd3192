"""The parts of onnx_node_tests.py."""
