#include "codegen/link/names.h"

#include "codegen/link/imports.h"
#include "codegen/link/link.h"
#include "codegen/link/picture_calls.h"
#include "runtime/error.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace graft {
namespace {

constexpr size_t maxNameLength = 128;
constexpr size_t maxParameterLength = 48;

/// Keywords of C and C++, and lower-case macros of compilers and the C library.
constexpr std::string_view reservedWords =
    " alignas alignof and and_eq asm auto basename bitand bitor bool break case catch char class"
    " co_await co_return co_yield compl complex concept const const_cast consteval constexpr"
    " constinit context continue d_fileno decltype default delete do double dynamic_cast else enum"
    " errno explicit export extern false float for friend goto h_addr h_errno i386 if imaginary"
    " inline int linux long math_errhandling mutable namespace new noexcept noreturn not not_eq"
    " nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return s6_addr sched_priority short signed sizeof static static_assert static_cast"
    " stderr stdin stdout struct switch template this thread_local throw true try typedef typeid"
    " typename typeof typeof_unqual union unix unsigned using virtual void volatile while xor"
    " xor_eq ";
/// POSIX reserves these for members of its structures, many of which are macros.
constexpr std::array reservedPrefixes = {"sa_", "si_", "sigev_", "st_"};

/// The C library has a NAME_create or a NAME_destroy, or the header includes a NAME.h.
constexpr std::string_view reservedLibraryNames =
    " cnd epoll memfd mtx pthread pthread_attr sem stddef stdint thrd timer tss ";

bool isListed(std::string_view list, std::string_view word) {
  return list.contains(fmt::format(" {} ", word));
}

bool isIdentifier(std::string_view name) {
  return !name.empty() && name.size() <= maxNameLength && llvm::isAlpha(name.front()) &&
         std::ranges::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

std::string escaped(std::string_view text, fmt::format_string<unsigned char&> escape) {
  std::string result;
  for (unsigned char c : text) {
    if (c < ' ' || c > '~' || c == '*' || c == '?' || c == '\\' || c == '"')
      result += fmt::format(escape, c);
    else
      result += static_cast<char>(c);
  }
  return result;
}

} // namespace

void checkLibraryName(std::string_view name) {
  if (!isIdentifier(name))
    fail("'{}' cannot name a library: use a letter and then letters, digits or underscores, {} at "
         "most",
         name, maxNameLength);
  if (isListed(reservedLibraryNames, name))
    fail("'{}' cannot name a library: it would clash with the C library", name);
}

std::vector<std::string> publicCalls(const LibraryImage& image) {
  const bool isCuda = image.target.architecture == Architecture::Cuda;
  std::vector<std::string> calls(commonCalls.begin(), commonCalls.end());
  if (isCuda)
    calls.insert(calls.end(), {"call_device", "checksum", "index_status", "stream"});
  if (!image.states.empty())
    calls.insert(calls.end(), stateCalls.begin(), stateCalls.end());
  if (const std::optional<PictureCalls> pictures = pictureCallsOf(image)) {
    calls.insert(calls.end(), {"label", "prepare_picture"});
    if (pictures->entry)
      calls.emplace_back("classify_picture");
  }
  if (image.batches)
    for (const std::string_view call : {std::string_view("call_batch"), BatchSizes::call}) {
      calls.emplace_back(call);
      if (isCuda)
        calls.push_back(fmt::format("{}_device", call));
    }
  for (const LibraryImage::Entry& entry : image.entries) {
    if (!isIdentifier(entry.name))
      fail("'{}' cannot name an entry: use a letter and then letters, digits or underscores",
           entry.name);
    const auto add = [&](const std::string& call) {
      std::string symbol = fmt::format("{}_{}", image.name, call);
      if (llvm::is_contained(calls, call) || findImport(symbol))
        fail("'{}' cannot name an entry: {} is taken", entry.name, symbol);
      calls.push_back(call);
    };
    add(entry.name);
    if (isCuda)
      add(entry.name + "_device");
  }
  return calls;
}

std::map<std::string, std::string> exportedSymbols(const LibraryImage& image,
                                                   std::string_view prefix) {
  std::map<std::string, std::string> exports;
  for (const std::string& call : publicCalls(image))
    exports[fmt::format("{}_{}", prefix, call)] = fmt::format("{}_{}", image.name, call);
  return exports;
}

std::string parameterName(std::string_view tensorName, std::string_view role) {
  std::string name;
  for (char c : tensorName.substr(0, maxParameterLength)) {
    if (llvm::isAlnum(c))
      name += llvm::toLower(c);
    else if (!name.empty() && name.back() != '_')
      name += '_';
  }
  if (name.ends_with('_'))
    name.pop_back();
  if (name.empty())
    return std::string(role);
  if (name.ends_with("_t")) // It could hide the type of a later parameter.
    name += fmt::format("_{}", role);
  bool reserved = isListed(reservedWords, name) ||
                  std::ranges::any_of(reservedPrefixes,
                                      [&](const char* prefix) { return name.starts_with(prefix); });
  return reserved || llvm::isDigit(name.front()) ? fmt::format("{}_{}", role, name) : name;
}

std::string cType(DType dtype) {
  if (dtype == DType::F32)
    return "float";
  if (dtype == DType::F64)
    return "double";
  // C99 has no 16-bit floats, so they travel as their bits.
  return fmt::format("{}int{}_t", isSignedInteger(dtype) ? "" : "u", 8 * byteWidth(dtype));
}

std::string commentText(std::string_view text) { return escaped(text, "\\x{:02x}"); }

std::string stringLiteral(std::string_view text) {
  // A hexadecimal escape would run on into the digits that follow it.
  return '"' + escaped(text, "\\{:03o}") + '"';
}

std::string replaceAll(std::string_view text, std::string_view from, std::string_view to) {
  return llvm::join(llvm::split(text, from), to);
}

} // namespace graft
