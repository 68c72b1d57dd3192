add_subdirectory(graft)
