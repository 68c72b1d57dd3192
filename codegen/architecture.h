#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace graft {

/// An instruction set, with the system whose conventions the code follows.
enum class Architecture : uint8_t { X86_64, AArch64, Armv7, Android, Cuda };

struct Platform {
  std::string_view name; ///< In a manifest.
  std::string_view triple;
  std::string_view baseline; ///< What every processor has, as LLVM spells it.
  /// For programs that run a library on another machine. Android's archive also links with glibc.
  std::string_view compiler, packages, emulator;
};

/// In the order of `Architecture`.
inline constexpr auto platforms = std::to_array<Platform>({
    {"x86_64", "x86_64-unknown-linux-gnu", "", "x86_64-linux-gnu-gcc",
     "gcc-x86-64-linux-gnu and libc6-dev-amd64-cross", "qemu-x86_64"},
    {"aarch64", "aarch64-unknown-linux-gnu", "", "aarch64-linux-gnu-gcc",
     "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross", "qemu-aarch64"},
    {"armv7", "armv7a-unknown-linux-gnueabihf", "+neon,+vfp4,+hwdiv-arm,",
     "arm-linux-gnueabihf-gcc", "gcc-arm-linux-gnueabihf and libc6-dev-armhf-cross", "qemu-arm"},
    {"aarch64-android", "aarch64-unknown-linux-android21", "+reserve-x18,", "aarch64-linux-gnu-gcc",
     "gcc-aarch64-linux-gnu and libc6-dev-arm64-cross", "qemu-aarch64"},
    {"cuda"},
});

constexpr const Platform& platformOf(Architecture architecture) {
  return platforms.at(static_cast<size_t>(architecture));
}

} // namespace graft
