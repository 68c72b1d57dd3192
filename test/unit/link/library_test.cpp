#include "codegen/link/imports.h"
#include "test/unit/link/fixture.h"

#include <fmt/core.h>

namespace graft {
namespace {

using testing::HasSubstr;
using testing::Not;

struct Machine {
  Architecture architecture;
  std::string triple;
  std::string processor; ///< For qemu.
  std::string variant;   ///< The one that this processor gets, and its tag.
};

void PrintTo(const Machine& platform, std::ostream* out) { *out << platform.triple; }

class Library : public InFolder, public testing::WithParamInterface<Machine> {
protected:
  void SetUp() override {
    writeLibrary(smallImage("first", GetParam().architecture), folder);
    writeLibrary(smallImage("second", GetParam().architecture, 2), folder);
  }

  static std::string gcc() { return std::string(platformOf(GetParam().architecture).compiler); }

  void buildProgram(const std::string& libraries) const {
    EXPECT_EQ(inFolder(fmt::format(
                  "{} -std=c99 -pedantic -Wall -Wextra -Werror -I. -xc '{}/program.c99' -xnone "
                  "{} -o program",
                  gcc(), TEST_SOURCES, libraries)),
              "");
  }

  std::string runProgram(const std::string& processor) const {
    return inFolder(fmt::format("{} -L /usr/{} -cpu {} -E LD_LIBRARY_PATH=. "
                                "./program 2>/dev/null",
                                platformOf(GetParam().architecture).emulator, GetParam().triple,
                                processor));
  }

  static std::string expectedOutput() {
    return fmt::format("16 9 4 1, 64 36 16 4, calls 12, {}, denormal 0\n", GetParam().variant);
  }
};

INSTANTIATE_TEST_SUITE_P(
    , Library,
    testing::Values(Machine{Architecture::X86_64, "x86_64-linux-gnu", "Haswell", "avx2 32"},
                    Machine{Architecture::AArch64, "aarch64-linux-gnu", "cortex-a72", "neon 16"},
                    Machine{Architecture::Armv7, "arm-linux-gnueabihf", "cortex-a7", "neon 16"}));

TEST_P(Library, TwoArchivesLinkIntoOneC99Program) {
  buildProgram("libfirst.a libsecond.a -lm -lpthread");
  EXPECT_EQ(runProgram(GetParam().processor), expectedOutput());
  EXPECT_THAT(inFolder("llvm-readelf -l program | grep GNU_STACK"), HasSubstr(" RW "));
}

TEST_P(Library, TwoSharedLibrariesLinkIntoOneC99Program) {
  buildProgram("-L. -lfirst -lsecond -lm");
  EXPECT_EQ(runProgram(GetParam().processor), expectedOutput());
  EXPECT_THAT(inFolder("llvm-readelf -l libfirst.so | grep GNU_STACK"), HasSubstr(" RW "));
}

TEST_P(Library, ShowsOnlyItsOwnSymbols) {
  std::string expected =
      "first_call first_create first_destroy first_error_string first_find_state "
      "first_profile first_read_state first_report first_restore_states first_run "
      "first_save_states "
      "first_saved_bytes first_state_bytes first_state_count first_state_name first_state_span "
      "first_threads first_variant first_workspace_bytes first_write_state\n";
  EXPECT_EQ(inFolder("llvm-nm -jDU libfirst.so | xargs"), expected);
  EXPECT_EQ(inFolder("llvm-nm -jgU libfirst.a | xargs"), "first.o: " + expected);
}

TEST_P(Library, NeedsOnlyGlibc) {
  const std::map<Architecture, std::string> versions = {
      {Architecture::X86_64, "GLIBC_2.2.5 GLIBC_2.3.4 GLIBC_2.14 GLIBC_2.17\n"},
      {Architecture::AArch64, "GLIBC_2.17\n"},
      {Architecture::Armv7, "GLIBC_2.4 GLIBC_2.16 GLIBC_2.17\n"}};
  EXPECT_EQ(inFolder("llvm-readelf --needed-libs libfirst.so | xargs"),
            "NeededLibraries [ libc.so.6 libm.so.6 libpthread.so.0 ]\n");
  EXPECT_EQ(inFolder("llvm-nm -jDu libfirst.so | sed 's/.*@//' | sort -uV | xargs"),
            versions.at(GetParam().architecture));
}

TEST_P(Library, EveryImportExistsInGlibc) {
  std::string symbols = shell(fmt::format("llvm-nm -jDU $({0} -print-file-name=libc.so.6) "
                                          "$({0} -print-file-name=libm.so.6) | sed s/@@/@/",
                                          gcc()));
  for (const Import& import : allImports())
    EXPECT_TRUE(symbols.contains(
        fmt::format("\n{}@{}\n", import.symbol, import.version(GetParam().architecture))))
        << import.symbol;
}

TEST_P(Library, RepeatsItsBytesAndHoldsNoPath) {
  writeLibrary(smallImage("first", GetParam().architecture), folder / "again");
  for (const char* name : {"libfirst.so", "libfirst.a", "first.h", "first.json"}) {
    std::string bytes = readBytes(folder / name);
    EXPECT_TRUE(bytes == readBytes(folder / "again" / name)) << name;
    for (const char* trace : {"unit/link", "embedded/", ".graft-", "/usr/", "kernels.c"})
      EXPECT_EQ(bytes.find(trace), std::string::npos) << name << " holds " << trace;
  }
}

class X86Library : public Library {};
INSTANTIATE_TEST_SUITE_P(, X86Library,
                         testing::Values(Machine{Architecture::X86_64, "x86_64-linux-gnu"}));

TEST_P(X86Library, RefusesAProcessorThatLacksAFeature) {
  buildProgram("libfirst.a libsecond.a -lm -lpthread");
  for (const char* processor : {"Nehalem", "SandyBridge", "Haswell,-fma", "Haswell,-movbe",
                                "Haswell,-abm", "Haswell,-xsave"})
    EXPECT_EQ(runProgram(processor),
              "3: this processor lacks instructions that the library needs\n")
        << processor;
}

using Linker = InFolder;

TEST_F(Linker, RefusesAKernelWithOtherImports) {
  for (const char* symbol : {"unknown_helper", "free"}) {
    LibraryImage image = smallImage("net", Architecture::X86_64);
    image.functions[1][0].object =
        kernelObject(Architecture::X86_64, fmt::format("-DVARIANT_TAG=0 -DCALLS={}", symbol));
    EXPECT_THAT([&] { writeLibrary(image, folder); },
                refusesWith(fmt::format("kernel multiply: it needs '{}'", symbol)));
  }
}

TEST_F(Linker, RefusesBrokenImagesAndCarriesOn) {
  const LibraryImage good = smallImage("net", Architecture::X86_64);
  auto writeChanged = [&](auto change) {
    return [=, this] {
      LibraryImage image = good;
      change(image);
      writeLibrary(image, folder);
    };
  };
  EXPECT_THAT(writeChanged([](auto& image) { image.functions[0][0].symbol = "absent"; }),
              refusesWith("undefined symbol: absent"));
  EXPECT_THAT(writeChanged([](auto& image) { image.functions[0][0].object.resize(100); }),
              refusesWith("cannot link kernel multiply"));
  EXPECT_THAT(writeChanged([](auto& image) { image.entries[0].steps[1].function = 3; }),
              refusesWith("step 1 of 'run'"));
  EXPECT_THAT(writeChanged([](auto& image) { image.entries[1].steps[0].operands[0].base = 4; }),
              refusesWith("step 0 of 'report'"));
  EXPECT_TRUE(std::filesystem::is_empty(folder));
  writeLibrary(good, folder);
  EXPECT_THAT(readBytes(folder / "libnet.so"), Not(HasSubstr("absent")));
}

} // namespace
} // namespace graft
