// The loader, for Python. The package checks types and shapes; this checks what memory safety
// needs.

#include "runtime/error.h"
#include "runtime/loader.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include <cxxabi.h>
#include <unistd.h>

namespace graft {
namespace {

namespace nb = nanobind;

/// Lets other threads run while it lives.
class WithoutGil {
public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state);
    } catch (const abi::__forced_unwind&) {
      // Python is exiting, and ends daemon threads here. Unwinding further would abort the process.
      while (true)
        pause();
    }
  }

private:
  PyThreadState* state = PyEval_SaveThread();
};

/// The memory of a dense, row-major array, which stays in place while this lives.
class Buffer {
public:
  Buffer(nb::handle array, bool isWritten) {
    const int flags = PyBUF_C_CONTIGUOUS | (isWritten ? PyBUF_WRITABLE : 0);
    if (PyObject_GetBuffer(array.ptr(), &view, flags) != 0)
      throw nb::python_error();
  }
  Buffer(Buffer&& other) noexcept : view(std::exchange(other.view, {})) {}
  ~Buffer() { PyBuffer_Release(&view); }

  std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view.buf), static_cast<size_t>(view.len)};
  }

private:
  Py_buffer view{};
};

/// The inputs and then the outputs of one call.
struct Arguments {
  /// `bytesOf` gives the size that an argument must have, from its tensor and its place.
  Arguments(const Manifest::Entry& entry, const nb::list& arrays, auto bytesOf) {
    const size_t count = entry.inputs.size() + entry.outputs.size();
    if (arrays.size() != count)
      fail("{} takes {} tensors, not {}", entry.name, count, arrays.size());
    buffers.reserve(count);
    pointers.reserve(count);
    for (const auto* tensors : {&entry.inputs, &entry.outputs})
      for (const Manifest::Tensor& tensor : *tensors) {
        const size_t place = pointers.size(), wanted = bytesOf(tensor, place);
        const auto bytes = buffers.emplace_back(arrays[place], tensors == &entry.outputs).bytes();
        if (bytes.size() != wanted)
          fail("'{}' has {} bytes, not {}", tensor.name, wanted, bytes.size());
        pointers.push_back(bytes.data());
      }
  }

  std::vector<Buffer> buffers;
  std::vector<void*> pointers;
};

class Context {
public:
  Context(const LoadedLibrary& library, int threads)
      : manifest(library.manifest()), context(library, threads) {}

  void run(size_t entry, const nb::list& arrays) {
    const Arguments arguments(manifest.entries.at(entry), arrays,
                              [](const Manifest::Tensor& tensor, size_t) { return tensor.bytes; });
    const WithoutGil released;
    context.run(entry, arguments.pointers);
  }

  void runBatch(size_t count, const nb::list& arrays) {
    const Arguments arguments(
        manifest.entries.at(0), arrays, [&](const Manifest::Tensor& tensor, size_t place) {
          const size_t ofSample = manifest.sampleBytes.at(place);
          return ofSample == 0 ? static_cast<size_t>(tensor.bytes) : ofSample * count;
        });
    const WithoutGil released;
    context.runBatch(count, arguments.pointers);
  }

  void readState(size_t index, nb::handle to) {
    context.readState(index, Buffer(to, true).bytes());
  }

  void writeState(size_t index, nb::handle from) {
    context.writeState(index, Buffer(from, false).bytes());
  }

  nb::bytes saveStates() {
    const std::vector<std::byte> block = context.saveStates();
    return nb::bytes(block.data(), block.size());
  }

  void restoreStates(nb::handle block) { context.restoreStates(Buffer(block, false).bytes()); }

private:
  const Manifest& manifest; ///< The context keeps its library, and so this, alive.
  LoadedContext context;
};

/// A message may hold a path, which need not be UTF-8.
void translate(const std::exception_ptr& thrown, void* pythonError) {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::runtime_error& error) {
    PyErr_SetObject(static_cast<PyObject*>(pythonError),
                    nb::steal(PyUnicode_DecodeFSDefault(error.what())).ptr());
  }
}

void define(nb::module_& module) {
  // A daemon thread may still hold a model when Python exits.
  nb::set_leak_warnings(false);

  PyObject* error = PyErr_NewExceptionWithDoc(
      "graft.Error", "A refusal. Its text names what is at fault.", PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(error);
  nb::register_exception_translator(translate, error);
  module.attr("VERSION") = GRAFT_VERSION;

  module.def(
      "read_manifest", [](const std::filesystem::path& path) { return toJson(loadManifest(path)); },
      nb::arg("path"));

  nb::class_<LoadedLibrary>(module, "Library")
      .def(nb::init<const std::filesystem::path&>(), nb::arg("path"))
      .def("manifest", [](const LoadedLibrary& library) { return toJson(library.manifest()); });

  nb::class_<Context>(module, "Context")
      .def(nb::init<const LoadedLibrary&, int>(), nb::arg("library"), nb::arg("threads"))
      .def("run", &Context::run)
      .def("run_batch", &Context::runBatch)
      .def("read_state", &Context::readState)
      .def("write_state", &Context::writeState)
      .def("save_states", &Context::saveStates)
      .def("restore_states", &Context::restoreStates);
}

} // namespace
} // namespace graft

NB_MODULE(_loader, module) { graft::define(module); }
