# Only the `fuzz` preset builds this, but the linter needs its commands in every build. It names
# sources, not their libraries, since each takes long to compile with the sanitisers.
set(parsers
    codegen/target.cpp
    models/builtin_options.cpp
    runtime/embedded/features.c
    runtime/manifest.cpp
    runtime/training/data/content_hash.cpp
    runtime/training/data/csv.cpp
    runtime/training/data/data_set.cpp
    runtime/training/data/label_table.cpp
    runtime/training/data/labels.cpp
    runtime/training/data/split_record.cpp
    runtime/training/data/text.cpp
    runtime/training/history.cpp
    runtime/training/recipe.cpp
    runtime/training/recipe_keys.cpp
    runtime/training/recipe_values.cpp
    runtime/training/run_record.cpp
    tools/graft/description.cpp
    tools/graft/io.cpp
    tools/graft/npy.cpp)
list(TRANSFORM parsers PREPEND "${PROJECT_SOURCE_DIR}/")

add_executable(graft_fuzzer EXCLUDE_FROM_ALL fuzzer.cpp mutate_onnx.cpp parsers.cpp)
if(GRAFT_FUZZ)
  target_sources(graft_fuzzer PRIVATE ${parsers})
endif()
foreach(recipe cgkd default dfcanet int8)
  graft_embed_file(graft_fuzzer ${recipe}Recipe ../../runtime/training/recipes/${recipe}.toml)
endforeach()
target_link_options(graft_fuzzer PRIVATE -fsanitize=fuzzer LINKER:--gc-sections,--wrap=_Znwm)
target_link_libraries(
  graft_fuzzer
  PRIVATE graft_classifier graft_frontend graft_onnx_schema graft_safetensors
          nlohmann_json::nlohmann_json PkgConfig::Toml PkgConfig::Utf8proc PkgConfig::Xxhash
          ${CSV_LIBRARY} z)
