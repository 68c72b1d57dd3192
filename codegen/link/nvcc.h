#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace graft {

/// `$NVCC`, if that is set.
std::optional<std::string> chosenNvcc();
/// The same, or else the `nvcc` on the `PATH`, if there is one.
std::optional<std::string> findNvcc();

/// How `NAME.cu` is compiled, here and by its Makefile: machine code for an architecture such as
/// `sm_87`, and PTX for later ones.
std::vector<std::string> nvccFlags(std::string_view architecture);

/// Runs nvcc with those flags in `folder`, where the assembler looks for `NAME.weights`. A refusal
/// says that `subject` failed.
void runNvcc(std::string_view subject, const std::filesystem::path& folder,
             std::string_view architecture, const std::vector<std::string>& arguments);

} // namespace graft
