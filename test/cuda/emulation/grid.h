#pragma once

#include "device.h"

#include <functional>

namespace emulation {

constexpr int warpLanes = 32;
constexpr unsigned maxThreads = 1024;

/// Runs `kernel` once for each thread, one block at a time. A thread runs until it must wait, and
/// a warp until it reaches a barrier, in the current order.
void runGrid(dim3 grid, dim3 block, const std::function<void()>& kernel);

/// Moves round the list in $EMULATION_ORDER, such as `forward,reverse,shuffle:7`.
void takeNextOrder();

/// Waits for the whole warp. The last lane to come calls `combine` with each lane's `operands`.
void joinWarp(void* operands, void (*combine)(void* const* operandsByLane), int line);

} // namespace emulation
