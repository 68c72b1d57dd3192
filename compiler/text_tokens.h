#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace graft {

/// Reads the text form piece by piece, passing over white space and `//` comments.
class Tokens {
public:
  explicit Tokens(std::string_view text);

  int64_t line() const { return line_; }
  bool atEnd() { return peek() == '\0' && rest_.empty(); }
  /// The next character, or zero at the end.
  char peek();
  bool accept(char punctuation);
  void expect(char punctuation);
  bool acceptWord(std::string_view word);

  /// A run of letters, digits and `_.+-`: a keyword, a name or a number.
  std::string_view word();
  std::string quoted();
  int64_t integer();
  uint64_t unsignedInteger();
  double real();

  /// Reads `item, item, ...` up to and including `close`.
  template <typename Item>
  void list(char close, Item item) {
    if (accept(close))
      return;
    do
      item();
    while (accept(','));
    expect(close);
  }

  [[noreturn]] void unexpected(std::string_view wanted);

private:
  std::string_view peekWord();
  template <typename Number>
  Number number(std::string_view wanted);

  std::string_view rest_;
  int64_t line_ = 1;
};

/// The spelling that `Tokens::quoted` reads back, whatever bytes the text holds.
std::string quote(std::string_view text);
/// Two hexadecimal digits for each byte, and back.
std::string toHex(std::string_view bytes);
std::string fromHex(std::string_view digits);

} // namespace graft
