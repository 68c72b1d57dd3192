#include "tools/graft/commands.h"

#include <fmt/core.h>

namespace graft {

void execute(const CompileCommand& command) {
  const CompileOptions options = compileOptions(command.model);
  compile(loadModel(command.model), command.output, options);
  print(fmt::format("wrote lib{0}.so, lib{0}.a, {0}.h and {0}.json for {1} in {2}\n", options.name,
                    options.target, command.output.string()));
}

} // namespace graft
