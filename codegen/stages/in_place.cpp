#include "codegen/stages/in_place.h"

#include "codegen/stages/indices.h"

namespace graft {

bool canOverwrite(const Program& program, int64_t operand, int64_t result) {
  const auto touches = [&](const Access& access, Buffer::Place place, int64_t number) {
    return program.buffers[access.buffer].place == place &&
           program.buffers[access.buffer].number == number;
  };
  for (const Stage& stage : program.stages)
    for (const Expression* expression : {&stage.term, &stage.value})
      for (const Operation& load : *expression)
        if (load.kind == Operation::Kind::Load &&
            touches(load.access, Buffer::Place::Operand, operand) &&
            (expression == &stage.term || !touches(stage.target, Buffer::Place::Result, result) ||
             load.access.lookup || stage.target.lookup ||
             addressOf(program.buffers[load.access.buffer], load.access) !=
                 addressOf(program.buffers[stage.target.buffer], stage.target)))
          return false;
  return true;
}

} // namespace graft
