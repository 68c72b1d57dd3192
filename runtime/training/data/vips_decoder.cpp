#include "runtime/error.h"
#include "runtime/training/data/colours.h"
#include "runtime/training/data/decoder.h"

#include <vips/vips.h>

#include <algorithm>
#include <bit>
#include <vector>

namespace graft::training {
namespace {

constexpr int64_t mostMegapixels = 250, longestSide = 65535;
constexpr int rowsPerStrip = 16;

struct Release {
  void operator()(void* object) const { g_object_unref(object); }
};
template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

/// The text of libvips' errors is shared by all threads, so it may be about another file.
[[noreturn]] void refuse(const char* cause) {
  vips_error_clear();
  fail("{}", cause);
}

constexpr const char* damaged = "is damaged or cut short";
constexpr const char* unreadableHeic =
    "is an HEIC picture, and is damaged or needs a decoder that this libvips lacks, as the one "
    "from pip does; convert it to JPEG";
constexpr const char* strangeColours = "has colours that cannot be converted to sRGB";

bool isLoader(std::string_view loader, std::string_view format) {
  return loader.starts_with(fmt::format("VipsForeignLoad{}", format));
}

/// Null unless it is for photographs: libvips also reads documents and tables of numbers.
const char* findLoader(VipsSource* source) {
  if (const char* loader = source ? vips_foreign_find_load_source(source) : nullptr)
    for (const char* format : {"Jpeg", "Png", "Webp", "Tiff", "Heif", "Nsgif"})
      if (isLoader(loader, format))
        return loader;
  vips_error_clear();
  return nullptr;
}

class VipsReader final : public PictureReader {
public:
  explicit VipsReader(int descriptor)
      : source_(vips_source_new_from_descriptor(descriptor)), loader_(findLoader(source_.get())) {
    if (!loader_)
      fail("is damaged, or is not a JPEG, PNG, WebP, TIFF, HEIF, AVIF or GIF picture");
    load(nullptr);
    auto [height, width] = size();
    if (std::max(height, width) > longestSide || height * width > mostMegapixels * 1'000'000)
      fail("has {}x{} pixels, but the limits are {} megapixels and {} pixels a side", width, height,
           mostMegapixels, longestSide);
  }

  Size size() const override { return {image_->Ysize, image_->Xsize}; }
  int orientation() const override { return vips_image_get_orientation(image_.get()); }

  int shrink(int64_t factor) override {
    if (factor < 2 || !isLoader(loader_, "Jpeg"))
      return 1;
    const int taken = static_cast<int>(std::bit_floor<uint64_t>(std::min<int64_t>(factor, 8)));
    load("shrink", taken, nullptr);
    return taken;
  }

  // A region is computed on the calling thread, whereas a sink would start libvips' own.
  const uint8_t* row(int64_t index) override {
    if (!strip_) {
      prepareColours();
      strip_.reset(vips_region_new(image_.get()));
    }
    const int top = static_cast<int>(index);
    if (top >= VIPS_RECT_BOTTOM(&strip_->valid)) {
      const VipsRect rows{0, top, image_->Xsize, rowsPerStrip};
      if (vips_region_prepare(strip_.get(), &rows) != 0)
        refuse(isHeic() ? unreadableHeic : damaged);
    }
    const uint8_t* pixels = VIPS_REGION_ADDR(strip_.get(), 0, top);
    if (!conversion_)
      return pixels;
    converted_.resize(3 * image_->Xsize);
    conversion_(pixels, converted_.data(), image_->Xsize);
    return converted_.data();
  }

private:
  /// Warnings pass: cameras write harmless faults, such as bytes between a JPEG's segments.
  void load(auto... options) {
    VipsImage* loaded = nullptr;
    if (vips_call(loader_, source_.get(), &loaded, "access", VIPS_ACCESS_SEQUENTIAL, "fail_on",
                  VIPS_FAIL_ON_ERROR, options...) != 0)
      refuse(damaged);
    image_.reset(loaded);
  }

  void apply(auto operation, auto... arguments) {
    VipsImage* result = nullptr;
    if (operation(image_.get(), &result, arguments..., nullptr) != 0)
      refuse(strangeColours);
    image_.reset(result);
  }

  bool isHeic() const {
    constexpr const char* field = "heif-compression";
    const char* compression = "";
    if (vips_image_get_typeof(image_.get(), field))
      vips_image_get_string(image_.get(), field, &compression);
    return std::string_view(compression) == "hevc";
  }

  std::string_view profile() const {
    const void* bytes = nullptr;
    size_t size = 0;
    if (vips_image_get_typeof(image_.get(), VIPS_META_ICC_NAME))
      vips_image_get_blob(image_.get(), VIPS_META_ICC_NAME, &bytes, &size);
    return {static_cast<const char*>(bytes), size};
  }

  void prepareColours() {
    const VipsInterpretation space = vips_image_guess_interpretation(image_.get());
    if (space == VIPS_INTERPRETATION_CMYK && hasBytes(4)) {
      conversion_ = conversionFromCmyk(profile());
      return;
    }
    // From any other space, libvips reaches true sRGB by itself.
    if (space == VIPS_INTERPRETATION_sRGB || space == VIPS_INTERPRETATION_RGB16 ||
        space == VIPS_INTERPRETATION_B_W || space == VIPS_INTERPRETATION_GREY16)
      conversion_ = conversionFromRgb(profile());
    if (space != VIPS_INTERPRETATION_sRGB)
      apply(vips_colourspace, VIPS_INTERPRETATION_sRGB);
    if (hasBytes(4))
      apply(vips_flatten); // Onto black.
    if (!hasBytes(3))
      refuse(strangeColours);
  }

  bool hasBytes(int bands) const {
    return image_->Bands == bands && image_->BandFmt == VIPS_FORMAT_UCHAR;
  }

  Owned<VipsSource> source_;
  const char* loader_;
  Owned<VipsImage> image_;
  Owned<VipsRegion> strip_;
  ColourConversion conversion_;
  std::vector<uint8_t> converted_;
};

void start() {
  g_log_set_handler(
      "VIPS", G_LOG_LEVEL_WARNING, [](const char*, GLogLevelFlags, const char*, void*) {}, nullptr);
  if (VIPS_INIT("graft") != 0)
    fail("cannot start libvips: {}", vips_error_buffer());
  vips_block_untrusted_set(TRUE);
  // Each picture is read once, and callers bring their own threads.
  vips_cache_set_max(0);
  vips_concurrency_set(1);
}

bool recognises(int descriptor) {
  return findLoader(Owned<VipsSource>(vips_source_new_from_descriptor(descriptor)).get());
}

std::unique_ptr<PictureReader> openReader(int descriptor) {
  return std::make_unique<VipsReader>(descriptor);
}

std::string encode(const uint8_t* pixels, Size size, const char* suffix) {
  const Owned<VipsImage> image(
      vips_image_new_from_memory(pixels, 3 * size.height * size.width, static_cast<int>(size.width),
                                 static_cast<int>(size.height), 3, VIPS_FORMAT_UCHAR));
  void* bytes = nullptr;
  size_t count = 0;
  if (!image ||
      vips_image_write_to_buffer(image.get(), suffix, &bytes, &count, "strip", TRUE, nullptr) != 0)
    refuse("cannot encode a picture");
  const std::unique_ptr<void, decltype(&g_free)> owner(bytes, g_free);
  return {static_cast<const char*>(bytes), count};
}

} // namespace

extern "C" const Decoder graft_decoder{start, recognises, openReader, encode};

} // namespace graft::training
