#include "runtime/training/data/picture_store.h"

#include "runtime/error.h"
#include "runtime/parallel.h"
#include "runtime/training/data/decoder.h"
#include "runtime/training/data/text.h"

#include <fcntl.h>

#include <cstring>
#include <mutex>

namespace graft::training {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuseRoom(const fs::path& folder, size_t bytes, int error) {
  fail("cannot keep {:.1f} MB of decoded pictures in {}: {}; make room, or use another disk",
       bytes / 1e6, folder.string(), std::strerror(error));
}

/// Takes all of the room now, so that a full disk shows before the work is done.
Descriptor createNameless(const fs::path& folder, size_t bytes) {
  std::string name = folder / ".graft-XXXXXX";
  Descriptor file(mkostemp(name.data(), O_CLOEXEC));
  if (file.number() < 0)
    fail("cannot write in the folder {}: {}", folder.string(), std::strerror(errno));
  unlink(name.c_str());
  if (int error = bytes > 0 ? posix_fallocate(file.number(), 0, bytes) : 0)
    refuseRoom(folder, bytes, error);
  return file;
}

/// Repeats `pread` or `pwrite` until the whole of one sample is done. Returns 0 or an `errno`.
int transfer(auto call, const Descriptor& file, size_t sample, Pixels& pixels) {
  for (size_t done = 0; done < pixels.size();) {
    const ssize_t count =
        call(file.number(), &pixels[done], pixels.size() - done, sample * pixels.size() + done);
    if (count > 0)
      done += count;
    else if (count == 0 || errno != EINTR)
      return count == 0 ? EIO : errno;
  }
  return 0;
}

} // namespace

PictureStore::PictureStore(const DataSet& data, const Preprocessing& preprocessing,
                           const fs::path& folder, int threads)
    : preprocessing_(preprocessing),
      file_(createNameless(folder, data.samples.size() * valueCount(preprocessing))) {
  decoder(); // Its absence is one fault, not one for each picture.
  std::vector<std::string> broken;
  std::mutex mutex;
  inParallel(data.samples.size(), threads, [&](size_t sample) {
    Pixels pixels;
    try {
      pixels = loadPixels(data.samples[sample].file, preprocessing);
    } catch (const Error& error) {
      const std::scoped_lock lock(mutex);
      broken.emplace_back(error.what());
      return;
    }
    if (int error = transfer(pwrite, file_, sample, pixels))
      refuseRoom(folder, data.samples.size() * pixels.size(), error);
  });
  if (!broken.empty())
    fail("cannot decode {} of {}; replace, convert or remove {}:{}",
         counted(broken.size(), "picture"), data.source.string(),
         broken.size() == 1 ? "it" : "them", listLines(broken, broken.size()));
}

void PictureStore::read(size_t sample, Pixels& pixels) const {
  pixels.resize(valueCount(preprocessing_));
  if (int error = transfer(pread, file_, sample, pixels))
    fail("cannot read the decoded pictures back from the disk: {}", std::strerror(error));
}

} // namespace graft::training
