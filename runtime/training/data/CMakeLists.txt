add_library(graft_decoder MODULE colours.cpp vips_decoder.cpp)
target_include_directories(graft_decoder PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(graft_decoder PRIVATE PkgConfig::Lcms PkgConfig::Vips fmt::fmt)
set_target_properties(graft_decoder PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

graft_library(
  graft_data
  batch_plan.cpp
  batches.cpp
  canvas.cpp
  class_folders.cpp
  clusters.cpp
  content_hash.cpp
  csv.cpp
  data_set.cpp
  decoder.cpp
  epoch.cpp
  erasing.cpp
  file_names.cpp
  keep_augment.cpp
  label_file.cpp
  label_table.cpp
  labels.cpp
  mixing.cpp
  normalise.cpp
  picture.cpp
  picture_finder.cpp
  picture_store.cpp
  rendering.cpp
  resize.cpp
  sheet.cpp
  split_record.cpp
  splits.cpp
  text.cpp
  thin_classes.cpp
  tint.cpp
  weather.cpp)
add_dependencies(graft_data graft_decoder)
target_compile_definitions(graft_data PRIVATE GRAFT_DECODER="$<TARGET_FILE_NAME:graft_decoder>")
# Fused multiply-adds would make batches depend on the processor.
target_compile_options(graft_data PRIVATE -ffp-contract=off)
# Their loops over pixels are left to the vectoriser, which must be free to compare floats.
set_source_files_properties(erasing.cpp mixing.cpp normalise.cpp weather.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-fno-trapping-math")
target_link_libraries(
  graft_data
  PUBLIC graft_classifier Threads::Threads
  PRIVATE graft_files graft_pictures nlohmann_json::nlohmann_json PkgConfig::Utf8proc PkgConfig::Xxhash
          ${CSV_LIBRARY} ${CMAKE_DL_LIBS})
