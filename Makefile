BIN := .deps/venv/bin
# Where tools/bootstrap puts nvcc, if the machine has none.
CUDA_BIN := $(CURDIR)/.deps/cuda/nvidia/cu13/bin

.PHONY: all configure demo test test-dependencies lint bench bench-peers
.NOTPARALLEL:

all: configure
	$(BIN)/cmake --build --preset default --target graft graft_python

configure:
	tools/bootstrap
	$(BIN)/cmake --preset default --log-level=WARNING

test-dependencies:
	tools/bootstrap test

demo: all
	build/bin/graft compile mobilenet_v3_small -o build/demo
	build/bin/graft verify mobilenet_v3_small
	build/bin/graft bench build/demo

test: test-dependencies configure
	$(BIN)/cmake --build --preset default
	PATH="$(CUDA_BIN):$$PATH" $(BIN)/ctest --preset default --parallel $(shell nproc)

# Some sources include generated headers, so the build comes first.
lint: test-dependencies all
	tools/lint

bench: test-dependencies all
	$(BIN)/python tools/benchmark.py

bench-peers: all
	tools/bootstrap peers
	$(BIN)/python tools/benchmark_peers.py build/peers
