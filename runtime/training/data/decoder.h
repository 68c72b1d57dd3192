#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

// libvips needs a hundred other libraries, and loading them would slow every command. So it is
// linked into a module of its own, which lies in Graft's `lib` and is loaded when first needed.

namespace graft::training {

struct Size {
  int64_t height = 0, width = 0;
};

/// One file's pixels as they are stored, before turning upright. A refusal gives the cause alone,
/// as in `is damaged`.
class PictureReader {
public:
  virtual ~PictureReader() = default;

  virtual Size size() const = 0;
  /// EXIF's, from 1 to 8.
  virtual int orientation() const = 0;
  /// Divides the size by up to `factor` if the format can do so while decoding, dropping any
  /// partial pixel. Returns the factor that it took. Call it before `row`.
  virtual int shrink(int64_t factor) = 0;
  /// 8-bit sRGB, valid until the next call. Rows must be read from the top down.
  virtual const uint8_t* row(int64_t index) = 0;
};

/// What the module exports as `graft_decoder`.
struct Decoder {
  void (*start)();
  bool (*recognises)(int descriptor);
  std::unique_ptr<PictureReader> (*open)(int descriptor);
  /// 8-bit sRGB as the bytes of a file, such as a `.png` or `.jpg`, with no metadata.
  std::string (*encode)(const uint8_t* pixels, Size size, const char* suffix);
};

/// Loads the module, if that has not been done, or refuses.
const Decoder& decoder();

/// Whether the file starts as a picture in a format that can be decoded.
bool isDecodable(const std::filesystem::path& file);
std::unique_ptr<PictureReader> openPicture(const std::filesystem::path& file);

} // namespace graft::training
