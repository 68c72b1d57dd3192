# ONNX's Protobuf classes, generated from the schema in its makers' wheel.
set(schema "${GRAFT_SITE_PACKAGES}/onnx/onnx-ml.proto")
set(generated "${CMAKE_CURRENT_BINARY_DIR}/schema")
file(MAKE_DIRECTORY "${generated}")
add_custom_command(
  OUTPUT "${generated}/onnx-ml.pb.cc" "${generated}/onnx-ml.pb.h"
  COMMAND protobuf::protoc "--proto_path=${GRAFT_SITE_PACKAGES}/onnx" "--cpp_out=${generated}"
          "${schema}"
  DEPENDS "${schema}"
  VERBATIM)
add_library(graft_onnx_schema STATIC "${generated}/onnx-ml.pb.cc")
target_include_directories(graft_onnx_schema SYSTEM PUBLIC "${generated}")
target_link_libraries(graft_onnx_schema PUBLIC protobuf::libprotobuf-lite)

graft_library(
  graft_frontend
  arranging.cpp
  builder.cpp
  dims.cpp
  einsum.cpp
  elementwise.cpp
  fourier.cpp
  indexing.cpp
  layer_names.cpp
  layers.cpp
  mathematics.cpp
  onnx/call.cpp
  onnx/element_types.cpp
  onnx/export.cpp
  onnx/export_draft.cpp
  onnx/export_lowering.cpp
  onnx/export_spelling.cpp
  onnx/external_files.cpp
  onnx/functions.cpp
  onnx/import.cpp
  onnx/input_shapes.cpp
  onnx/model_external.cpp
  onnx/model_file.cpp
  onnx/model_order.cpp
  onnx/model_reader.cpp
  onnx/model_writer.cpp
  onnx/node_importer.cpp
  onnx/ops/activations.cpp
  onnx/ops/attention.cpp
  onnx/ops/constants.cpp
  onnx/ops/control.cpp
  onnx/ops/elementwise.cpp
  onnx/ops/indexing.cpp
  onnx/ops/losses.cpp
  onnx/ops/ngrams.cpp
  onnx/ops/norms.cpp
  onnx/ops/ordered.cpp
  onnx/ops/packing.cpp
  onnx/ops/positions.cpp
  onnx/ops/products.cpp
  onnx/ops/qlinear.cpp
  onnx/ops/quantised.cpp
  onnx/ops/recurrent.cpp
  onnx/ops/reductions.cpp
  onnx/ops/resize.cpp
  onnx/ops/rotary.cpp
  onnx/ops/sampling.cpp
  onnx/ops/signals.cpp
  onnx/ops/unpooling.cpp
  onnx/ops/views.cpp
  onnx/ops/windows.cpp
  onnx/trainable.cpp
  rebatch.cpp
  reductions.cpp
  resize.cpp
  running.cpp
  sample_tracking.cpp
  sampling.cpp
  several_batches.cpp
  submodel.cpp
  top_k.cpp
  training.cpp
  views.cpp
  weights.cpp
  windows.cpp)
target_link_libraries(
  graft_frontend
  PUBLIC graft_compiler
  PRIVATE graft_onnx_schema graft_safetensors)

add_subdirectory(python)
