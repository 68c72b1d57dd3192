find_package(ZLIB REQUIRED)

graft_library(graft_files files.cpp foreign_files.cpp installation.cpp)
target_link_libraries(graft_files PRIVATE ${CMAKE_DL_LIBS})

graft_library(graft_classifier classifier.cpp)
target_link_libraries(graft_classifier PRIVATE nlohmann_json::nlohmann_json)

graft_library(graft_safetensors safetensors.cpp)
target_link_libraries(graft_safetensors PRIVATE graft_files nlohmann_json::nlohmann_json)

graft_library(graft_loader library_files.cpp loader.cpp manifest.cpp)
target_link_libraries(graft_loader PUBLIC graft_classifier PRIVATE graft_files nlohmann_json::nlohmann_json ZLIB::ZLIB ${CMAKE_DL_LIBS})

add_subdirectory(embedded)
add_subdirectory(cuda)
add_subdirectory(training/data)
add_subdirectory(training)
