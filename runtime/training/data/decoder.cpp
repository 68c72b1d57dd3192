#include "runtime/training/data/decoder.h"

#include "runtime/error.h"
#include "runtime/installation.h"
#include "runtime/training/data/descriptor.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <cstring>

namespace graft::training {
namespace {

namespace fs = std::filesystem;

const Decoder& loadDecoder() {
  const fs::path module = installationFolder() / "lib" / GRAFT_DECODER;
  void* handle = dlopen(module.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const auto* decoder = handle ? static_cast<Decoder*>(dlsym(handle, "graft_decoder")) : nullptr;
  if (!decoder)
    fail("cannot load the picture decoder: {}; it needs libvips, which pip installs as "
         "pyvips-binary",
         dlerror());
  decoder->start();
  return *decoder;
}

/// Does not wait, as opening a named pipe otherwise would.
Descriptor openForReading(const fs::path& file) {
  return Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

} // namespace

const Decoder& decoder() {
  static const Decoder& loaded = loadDecoder();
  return loaded;
}

bool isDecodable(const fs::path& file) {
  const Descriptor input = openForReading(file);
  return input.number() >= 0 && decoder().recognises(input.number());
}

std::unique_ptr<PictureReader> openPicture(const fs::path& file) {
  const Descriptor input = openForReading(file);
  struct stat status;
  if (input.number() < 0 || fstat(input.number(), &status) != 0)
    fail("cannot be read: {}", std::strerror(errno));
  if (!S_ISREG(status.st_mode))
    fail("is {}, not a picture file", S_ISDIR(status.st_mode) ? "a folder" : "a pipe or device");
  if (status.st_size == 0)
    fail("is empty");
  return decoder().open(input.number());
}

} // namespace graft::training
