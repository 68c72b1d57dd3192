#include "codegen/link/elf_tools.h"

#include "runtime/error.h"

#include <lld/Common/Driver.h>
#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/ArchiveWriter.h>
#include <llvm/Object/ELF.h>
#include <llvm/Object/ObjectFile.h>

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace graft {
namespace {

using llvm::objcopy::MatchStyle;

/// Covers the padding and tables that LLD adds to its inputs.
constexpr uintmax_t linkerSlackBytes = 256 << 10;

void check(llvm::Error error, const NamedBytes& object) {
  if (error)
    fail("cannot link {}: {}", object.name, llvm::toString(std::move(error)));
}

template <typename Value>
Value take(llvm::Expected<Value> expected, const NamedBytes& object) {
  check(expected.takeError(), object);
  return std::move(*expected);
}

llvm::MemoryBufferRef toBuffer(const NamedBytes& object) { return {object.bytes, object.name}; }

std::unique_ptr<llvm::object::ObjectFile> parse(const NamedBytes& object) {
  return take(llvm::object::ObjectFile::createObjectFile(toBuffer(object)), object);
}

void addName(llvm::objcopy::NameMatcher& matcher, llvm::StringRef name) {
  llvm::cantFail(matcher.addMatcher(llvm::objcopy::NameOrPattern::create(
      name, MatchStyle::Literal, [](llvm::Error error) { return error; })));
}

/// The object, with the header of one section changed for contents that will follow it.
template <typename Format>
std::string pointedPastEnd(const NamedBytes& object, const NamedBytes& section) {
  const auto elf = take(llvm::object::ELFFile<Format>::create(object.bytes), object);
  for (const typename Format::Shdr& old : take(elf.sections(), object)) {
    if (take(elf.getSectionName(old), object) != section.name)
      continue;
    std::string bytes(object.bytes);
    bytes.resize(llvm::alignTo(bytes.size(), llvm::MaybeAlign(old.sh_addralign).valueOrOne()));
    typename Format::Shdr header = old;
    header.sh_offset = bytes.size();
    header.sh_size = section.bytes.size();
    const size_t place = reinterpret_cast<const char*>(&old) - object.bytes.data();
    return bytes.replace(place, sizeof header, reinterpret_cast<const char*>(&header),
                         sizeof header);
  }
  fail("cannot link {}: it has no section {}", object.name, section.name);
}

/// LLD keeps its state in globals. One thread is fast enough here, and leaves no pool behind.
void callLld(const std::vector<std::string>& arguments) {
  static std::mutex mutex;
  std::vector<const char*> pointers = {"ld.lld", "--threads=1", "--fatal-warnings"};
  for (const std::string& argument : arguments)
    pointers.push_back(argument.c_str());
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  std::scoped_lock lock(mutex);
  if (lld::lldMain(pointers, stream, stream, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    fail("cannot link the library: {}", messages.substr(0, messages.find('\n')));
}

} // namespace

std::vector<std::string> undefinedSymbols(const NamedBytes& object) {
  std::unique_ptr<llvm::object::ObjectFile> file = parse(object);
  std::vector<std::string> names;
  for (const llvm::object::SymbolRef& symbol : file->symbols())
    if (take(symbol.getFlags(), object) & llvm::object::SymbolRef::SF_Undefined)
      names.push_back(take(symbol.getName(), object).str());
  return names;
}

std::string exportOnly(const NamedBytes& object,
                       const std::map<std::string, std::string>& exports) {
  llvm::objcopy::ConfigManager config;
  config.Common.StripDebug = true; // Also drops the names of source files.
  for (const char* section : {".group", ".comment", ".llvm_addrsig"})
    addName(config.Common.ToRemove, section);
  for (const auto& [from, to] : exports) {
    addName(config.Common.SymbolsToKeepGlobal, from);
    config.Common.SymbolsToRename[from] = to;
  }
  std::string result;
  llvm::raw_string_ostream stream(result);
  check(llvm::objcopy::executeObjcopyOnBinary(config, *parse(object), stream), object);
  return result;
}

void writeWithSection(const NamedBytes& object, const NamedBytes& section,
                      const std::filesystem::path& file) {
  // Not by objcopy's update of a section, which leaves that section's symbols dangling.
  const std::string head = parse(object)->getBytesInAddress() == 8
                               ? pointedPastEnd<llvm::object::ELF64LE>(object, section)
                               : pointedPastEnd<llvm::object::ELF32LE>(object, section);
  std::error_code error;
  llvm::raw_fd_ostream stream(file.string(), error);
  if (!error) {
    stream << head << section.bytes;
    stream.close();
    error = stream.error();
    stream.clear_error();
  }
  if (error)
    fail("cannot write {}: {}", file.string(), error.message());
}

std::string makeArchive(const NamedBytes& object) {
  llvm::NewArchiveMember member(toBuffer(object));
  std::string result;
  result.reserve(object.bytes.size() + linkerSlackBytes);
  llvm::raw_string_ostream stream(result);
  check(llvm::writeArchiveToStream(stream, member, llvm::SymtabWritingMode::NormalSymtab,
                                   llvm::object::Archive::K_GNU, /*Deterministic=*/true,
                                   /*Thin=*/false),
        object);
  return result;
}

MappedFile runLinker(const std::vector<std::string>& options, const std::vector<NamedBytes>& inputs,
                     const std::filesystem::path& firstInput) {
  TemporaryFolder folder;
  std::filesystem::path output = folder.path() / "output";
  std::vector<std::string> arguments = options;
  uintmax_t inputBytes = 0;
  if (!firstInput.empty()) {
    arguments.push_back(firstInput);
    inputBytes = std::filesystem::file_size(firstInput);
  }
  for (const NamedBytes& input : inputs) {
    std::filesystem::path path = folder.path() / input.name;
    writeBytes(path, input.bytes);
    inputBytes += input.bytes.size();
    arguments.push_back(path.extension() == ".versions" ? "--version-script=" + path.string()
                                                        : path.string());
  }
  // LLD writes through a mapping, so a full disk would reach it as a signal.
  requireRoom(output, inputBytes + linkerSlackBytes);
  arguments.insert(arguments.end(), {"-o", output});
  callLld(arguments);
  return MappedFile(output);
}

} // namespace graft
