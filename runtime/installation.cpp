#include "runtime/installation.h"

#include <dlfcn.h>
#include <link.h>

namespace graft {

std::filesystem::path installationFolder() {
  Dl_info symbol;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&installationFolder), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  // The loader has no name for the main program.
  const char* file = object && *object->l_name ? object->l_name : "/proc/self/exe";
  return std::filesystem::canonical(file).parent_path().parent_path();
}

} // namespace graft
