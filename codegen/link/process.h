#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace graft {

/// Runs `work` in a child process, so that even its crash is a refusal here. The refusal says that
/// `subject` failed, with what the child wrote to standard error.
void runInChild(std::string_view subject, const std::function<void()>& work);

/// The same for a program on the `PATH`. `remedy` says what to do if it cannot be started. It
/// runs in `folder`, if one is given.
void runProgram(std::string_view subject, std::vector<std::string> command, std::string_view remedy,
                const std::filesystem::path& folder = {});

} // namespace graft
