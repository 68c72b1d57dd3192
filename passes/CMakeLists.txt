graft_library(
  graft_passes
  fold.cpp
  freeze.cpp
  fusion/attention.cpp
  fusion/depthwise_pointwise.cpp
  fusion/elementwise.cpp
  fusion/gating.cpp
  fusion/kernels.cpp
  layout.cpp
  memory_plan.cpp
  pipeline.cpp
  simplify.cpp
  strides.cpp)
target_link_libraries(graft_passes PUBLIC graft_compiler)
