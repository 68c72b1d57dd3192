#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>

namespace graft::cuda {

/// Indented C++.
class Source {
public:
  using Body = std::function<void()>;

  template <typename... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    const std::string text = fmt::format(format, std::forward<Args>(args)...);
    text_ += text.empty() || text[0] == '#' ? "" : std::string(2 * depth_, ' ');
    text_ += text + '\n';
  }

  void block(const std::string& head, const Body& body) {
    line("{}{}{{", head, head.empty() ? "" : " ");
    ++depth_;
    body();
    --depth_;
    line("}}");
  }

  /// A loop that the compiler unrolls. One pass is no loop, and has no counter.
  void unrolled(std::string_view counter, int64_t count, const Body& body) {
    if (count == 1)
      return body();
    line("#pragma unroll");
    block(fmt::format("for (int {0} = 0; {0} < {1}; ++{0})", counter, count), body);
  }

  /// With no condition, just the body.
  void when(const std::string& condition, const Body& body) {
    condition.empty() ? body() : block(fmt::format("if ({})", condition), body);
  }

  const std::string& text() const { return text_; }

private:
  std::string text_;
  size_t depth_ = 0;
};

} // namespace graft::cuda
