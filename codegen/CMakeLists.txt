add_subdirectory(link)

graft_library(
  graft_codegen
  assemble.cpp
  calibration/comparison.cpp
  calibration/host_run.cpp
  calibration/observe.cpp
  calibration/quantise.cpp
  calibration/sensitivity.cpp
  compile.cpp
  cpu/activations.cpp
  cpu/arithmetic.cpp
  cpu/avx512.cpp
  cpu/backend.cpp
  cpu/builder.cpp
  cpu/emit.cpp
  cpu/expression.cpp
  cpu/lanes.cpp
  cpu/lookup.cpp
  cpu/memory.cpp
  cpu/narrow.cpp
  cpu/prefetch.cpp
  cpu/stage_emitter.cpp
  cpu/tile_emitter.cpp
  cpu/transcendental.cpp
  cpu/word_terms.cpp
  cuda/arena_spreading.cpp
  cuda/backend.cpp
  cuda/block_stage.cpp
  cuda/bundles.cpp
  cuda/kernel_printer.cpp
  cuda/launch.cpp
  cuda/launch_search.cpp
  cuda/long_reductions.cpp
  cuda/mapping.cpp
  cuda/online_softmax.cpp
  cuda/spelling.cpp
  cuda/stage_printer.cpp
  cuda/tensor_printer.cpp
  cuda/thread_printer.cpp
  cuda/weight_packing.cpp
  describe.cpp
  parameter_count.cpp
  plan/level_tables.cpp
  plan/nest_search.cpp
  plan/packing.cpp
  plan/partition.cpp
  plan/plan.cpp
  plan/print.cpp
  plan/register_tile.cpp
  plan/remembered_nests.cpp
  plan/sharing.cpp
  plan/streams.cpp
  plan/tiling.cpp
  plan/vector_form.cpp
  plan/winograd.cpp
  plan/words.cpp
  stages/affine.cpp
  stages/expand.cpp
  stages/expression_reader.cpp
  stages/in_place.cpp
  stages/index_maps.cpp
  stages/lower.cpp
  stages/narrowing.cpp
  stages/stage.cpp
  target.cpp)
target_include_directories(graft_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_link_libraries(graft_codegen PUBLIC graft_passes graft_link PRIVATE graft_loader graft_llvm Threads::Threads
                      nlohmann_json::nlohmann_json)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cuda/device.cuh)
file(READ cuda/device.cuh GRAFT_DEVICE_TEXT)
configure_file(cuda/device_text.h.in device_text.h @ONLY)
target_include_directories(graft_codegen PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
