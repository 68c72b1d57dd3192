#include "codegen/cpu/long_loops.h"

#include <set>

namespace graft::cpu {
namespace {

class Shield : public ir::IRMutator {
public:
  explicit Shield(Expr cached) : cached_(std::move(cached)) {}

private:
  using IRMutator::visit;

  ir::Stmt visit(const ir::Allocate* allocate) override {
    registers_.insert(allocate->name);
    return IRMutator::visit(allocate);
  }
  Expr visit(const ir::Load* load) override {
    accesses_ += registers_.contains(load->name) ? 0 : 1;
    return IRMutator::visit(load);
  }
  ir::Stmt visit(const ir::Store* store) override {
    if (!registers_.contains(store->name)) {
      ++accesses_;
      stores_ = true;
    }
    return IRMutator::visit(store);
  }

  ir::Stmt visit(const ir::For* loop) override {
    constexpr int64_t mostAccesses = 48;
    accesses_ = 0;
    stores_ = false;
    const size_t loopsBefore = ++loops_;
    ir::Stmt body = mutate(loop->body);
    if (loops_ == loopsBefore && stores_ && accesses_ > mostAccesses)
      body = ir::Block::make(
          ir::Evaluate::make(ir::Call::make(Halide::UInt(8), ir::Call::prefetch, {cached_, 0, 1, 1},
                                            ir::Call::Intrinsic)),
          body);
    return ir::For::make(loop->name, loop->min, loop->extent, loop->for_type,
                         loop->partition_policy, loop->device_api, body);
  }

  Expr cached_;
  std::set<std::string> registers_;
  size_t loops_ = 0;
  /// Of memory, since the latest loop began.
  int64_t accesses_ = 0;
  bool stores_ = false;
};

} // namespace

ir::Stmt shieldLongLoops(const ir::Stmt& body, const Expr& cached) {
  return Shield(cached).mutate(body);
}

} // namespace graft::cpu
