"""Checks and times CUDA libraries on a machine that has only nvcc and PyTorch."""
