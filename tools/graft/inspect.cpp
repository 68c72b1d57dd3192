#include "tools/graft/inspect.h"

#include "frontend/onnx/input_shapes.h"
#include "runtime/error.h"
#include "runtime/versioned_json.h"
#include "tools/graft/io.h"

namespace graft {
namespace {

/// What the file leaves unsaid is null.
Json describe(const onnx::Port& port) {
  Json result = {{"name", port.name},
                 {"dtype", port.dtype ? Json(toString(*port.dtype)) : Json()},
                 {"shape", port.dimensions ? Json::array() : Json()}};
  if (port.dimensions)
    for (const onnx::Dimension& dimension : *port.dimensions) {
      const Json size = std::visit([](const auto& value) { return Json(value); }, dimension);
      result["shape"].push_back(size == "" ? Json() : size);
    }
  return result;
}

Json describeInput(const onnx::Port& port) {
  Json result = describe(port);
  Json& dims = result["dims"] = Json::array();
  for (const onnx::Dimension& dimension : *port.dimensions) {
    const auto* declared = std::get_if<std::string>(&dimension);
    dims.push_back(declared ? Json(onnx::symbolOf(port.name, dims.size(), *declared))
                            : Json(std::get<int64_t>(dimension)));
  }
  return result;
}

Json describeFile(const std::filesystem::path& file) {
  const onnx::Model model = onnx::readModel(file);
  Json result = {{"inputs", Json::array()},
                 {"outputs", Json::array()},
                 {"metadata", model.metadata},
                 {"external_files", Json::array()}};
  for (const onnx::Port& port : onnx::callersPorts(model))
    result["inputs"].push_back(describeInput(port));
  for (const onnx::Port& port : model.outputs)
    result["outputs"].push_back(describe(port));
  for (const std::filesystem::path& external : externalFilesOf(file))
    result["external_files"].push_back(
        external.lexically_normal().lexically_relative(file.parent_path().lexically_normal()));
  return result;
}

} // namespace

void execute(const InspectCommand& command) {
  Json description;
  try {
    description = describeFile(std::filesystem::absolute(command.source));
  } catch (const Error& error) {
    fail("{}: {}", command.source, error.what());
  }
  print(description.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

} // namespace graft
