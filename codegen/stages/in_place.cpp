#include "codegen/stages/in_place.h"

namespace graft {

bool canOverwrite(const Program& program, int64_t operand, int64_t result) {
  const auto touches = [&](const Access& access, Buffer::Place place, int64_t number) {
    return program.buffers[access.buffer].place == place &&
           program.buffers[access.buffer].number == number;
  };
  const auto addressOf = [&](const Access& access) {
    Affine address;
    for (size_t d = 0; d < access.index.size(); ++d)
      address += access.index[d] * program.buffers[access.buffer].dimensions[d].stride;
    return address;
  };
  for (const Stage& stage : program.stages)
    for (const Expression* expression : {&stage.term, &stage.value})
      for (const Operation& load : *expression)
        if (load.kind == Operation::Kind::Load &&
            touches(load.access, Buffer::Place::Operand, operand) &&
            (expression == &stage.term || !touches(stage.target, Buffer::Place::Result, result) ||
             load.access.lookup || stage.target.lookup ||
             addressOf(load.access) != addressOf(stage.target)))
          return false;
  return true;
}

} // namespace graft
