BIN := .deps/venv/bin
# Where tools/bootstrap puts nvcc, if the machine has none.
CUDA_BIN := $(CURDIR)/.deps/cuda/nvidia/cu13/bin

.PHONY: all configure demo test test-dependencies test-install wheel lint bench bench-peers
.NOTPARALLEL:

all: configure
	cmake --build --preset default --target graft graft_python

configure:
	tools/bootstrap
	cmake --preset default --log-level=WARNING

test-dependencies:
	tools/bootstrap test

demo: all
	build/bin/graft compile mobilenet_v3_small -o build/demo
	build/bin/graft verify mobilenet_v3_small
	build/bin/graft bench build/demo

test: test-dependencies configure
	cmake --build --preset default
	PATH="$(CUDA_BIN):$$PATH" ctest --preset default --parallel $(shell nproc)

# auditwheel only checks the wheel and tags it: cmake/Wheel.cmake has bundled its libraries.
wheel:
	tools/bootstrap wheel
	rm -rf build-wheel/untagged
	$(BIN)/python -m pip wheel --no-deps --wheel-dir build-wheel/untagged .
	$(BIN)/auditwheel repair --patcher none --exclude 'libvips-*' --wheel-dir dist build-wheel/untagged/*

test-install: test-dependencies wheel
	$(BIN)/python -m pytest test/install

# Some sources include generated headers, so the build comes first.
lint: test-dependencies all
	tools/lint

bench: test-dependencies all
	$(BIN)/python tools/benchmark.py

bench-peers: all
	tools/bootstrap peers
	$(BIN)/python tools/benchmark_peers.py build/peers
