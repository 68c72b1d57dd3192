#include "codegen/calibration/host_run.h"

#include "codegen/compile.h"
#include "runtime/files.h"

namespace graft {
namespace {

Types outputsOf(const Graph& graph) {
  Types types;
  for (const Node* output : graph.outputs())
    types.push_back(output->operands[0]->type);
  return types;
}

LoadedLibrary compileForHost(Graph graph) {
  Module module;
  module.entries.push_back({"run", std::move(graph)});
  const TemporaryFolder folder;
  compile(std::move(module), folder.path(), {});
  return LoadedLibrary(folder.path());
}

} // namespace

HostRun::HostRun(Graph graph)
    : outputs_(outputsOf(graph)), context_(compileForHost(std::move(graph)), /*threads=*/0) {}

Arrays HostRun::operator()(const Arrays& inputs) {
  std::vector<void*> arguments;
  for (const Array& input : inputs)
    arguments.push_back(const_cast<std::byte*>(input.bytes().data()));
  std::vector<std::vector<std::byte>> buffers;
  for (const Type& output : outputs_)
    arguments.push_back(buffers.emplace_back(output.bytes()).data());
  context_.run(0, arguments);
  Arrays results;
  for (size_t i = 0; i < buffers.size(); ++i)
    results.emplace_back(outputs_[i].dtype, outputs_[i].shape, std::move(buffers[i]));
  return results;
}

} // namespace graft
