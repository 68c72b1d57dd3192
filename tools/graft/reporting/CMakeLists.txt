add_library(graft_reporting OBJECT report.cpp)
target_link_libraries(graft_reporting PRIVATE graft_codegen graft_models graft_pages CLI11::CLI11)
