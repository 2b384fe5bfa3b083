#include "tests/property/simulator.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "engine/ir/host_math.h"
#include "engine/support/containers.h"
#include "engine/transform/caches.h"

namespace fusestep::property {
namespace {

using Hash = std::uint64_t;
using Kind = Statement::Kind;

constexpr Hash kUnwritten = 0xbad;

Hash mix(Hash first, Hash second) {
  const Hash scrambled = (std::rotl(first, 23) ^ second) * 0x9e3779b97f4a7c15U + 1;
  return (scrambled ^ scrambled >> 31) * 0xd6e8feb86659fd93U;
}

struct Thread {
  int block = 0;
  std::array<std::int64_t, 6> coordinates = {};  // From BIDx to TIDz.
  std::map<TensorId, std::vector<Hash>> registers;
};

using Threads = std::vector<Thread*>;

/// An element of shared or global memory, and who touched it last.
struct Cell {
  Hash value = kUnwritten;
  const Thread* writer = nullptr;
  int written_after = 0;  // This many barriers.
  const Thread* reader = nullptr;
  bool has_other_readers = false;
  int read_after = -1;
};

class Simulator {
 public:
  Simulator(const Kernel& kernel, const Bindings& bindings)
      : kernel_(kernel), graph_(kernel.graph), bindings_(bindings), known_(kernel.atoms.all.size()) {
    for (const AtomId id : kernel.atoms.all.ids()) known_[id] = bindings.integer(kernel.atoms[id].value);
  }

  Simulation run() {
    std::vector<Thread> threads = launch();
    Threads all;
    for (Thread& thread : threads) all.push_back(&thread);
    execute(kernel_.body, all);
    for (int output = 0; output < length(graph_.outputs); ++output) {
      for (const auto& [offset, cell] : memory_[{graph_.outputs[output].tensor, 0}])
        result_.outputs[{output, offset}] = cell.value;
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] std::vector<Thread> launch() const {
    const LaunchPlan& plan = kernel_.launch;
    std::vector<std::int64_t> extents = bindings_.integers({plan.grid.begin(), plan.grid.end()});
    const std::int64_t blocks = extents[0] * extents[1] * extents[2];
    extents.insert(extents.end(), plan.block.begin(), plan.block.end());
    std::vector<Thread> threads(blocks * extents[3] * extents[4] * extents[5]);
    for (int number = 0; number < length(threads); ++number) {
      threads[number].block = static_cast<int>(number % blocks);
      for (std::int64_t each = 0, rest = number; each < 6; rest /= extents[each++])
        threads[number].coordinates.at(each) = rest % extents[each];
    }
    return threads;
  }

  [[nodiscard]] std::int64_t value(AtomId id, const Thread& thread) const {
    const Atom& atom = kernel_.atoms[id];
    switch (atom.kind) {
      case Atom::Kind::Launch: return thread.coordinates.at(static_cast<size_t>(atom.launch) - 1);
      case Atom::Kind::Div: return host::truncating_div(value(atom.left, thread), value(atom.right, thread));
      case Atom::Kind::Mod: return host::truncating_mod(value(atom.left, thread), value(atom.right, thread));
      case Atom::Kind::CeilDiv: return host::ceiling_div(value(atom.left, thread), value(atom.right, thread));
      default: return known_[id];
    }
  }

  [[nodiscard]] std::int64_t value(const Index& index, const Thread& thread) const {
    std::int64_t sum = 0;
    for (const Term& term : index.terms()) {
      std::int64_t product = term.coefficient;
      for (const AtomId atom : term.atoms) product *= value(atom, thread);
      sum += product;
    }
    return sum;
  }

  [[nodiscard]] bool holds(const Condition& condition, const Thread& thread) const {
    const std::int64_t excess = value(condition.left, thread) - value(condition.right, thread);
    if (condition.relation == Condition::Relation::Equal) return excess == 0;
    return (excess < 0) == (condition.relation == Condition::Relation::Less);
  }

  [[nodiscard]] bool holds(const std::vector<Condition>& conditions, const Thread& thread) const {
    return std::ranges::all_of(conditions, [&](const Condition& each) { return holds(each, thread); });
  }

  void complain(std::string_view what, TensorId tensor, std::int64_t offset) {
    if (result_.problem.empty())
      result_.problem = fmt::format("{} at {}[{}]", what, graph_[tensor].name, offset);
  }

  Hash& element(TensorId tensor, std::int64_t offset, Thread& thread, bool writes) {
    if (graph_[tensor].is_input()) return spare_ = mix(graph_[tensor].op.argument, offset);
    const MemoryType memory = graph_[tensor].memory;
    if (memory != MemoryType::Global && (offset < 0 || offset >= kernel_.buffers.at(tensor).elements)) {
      complain("out of bounds", tensor, offset);
      return spare_;
    }
    if (memory == MemoryType::Local) return thread.registers.at(tensor).at(offset);
    Cell& cell = memory_[{tensor, memory == MemoryType::Shared ? thread.block : 0}][offset];
    const bool after_write = cell.writer != nullptr && cell.writer != &thread &&
                             (cell.written_after == barriers_ || cell.writer->block != thread.block);
    const bool after_read =
        cell.read_after == barriers_ && (cell.has_other_readers || cell.reader != &thread);
    if (after_write || (writes && after_read)) complain("a race", tensor, offset);
    (writes ? cell.writer : cell.reader) = &thread;
    (writes ? cell.written_after : cell.read_after) = barriers_;
    if (!writes) cell.has_other_readers = after_read;
    return cell.value;
  }

  Hash read(const Access& access, Thread& thread) {
    return element(access.tensor, value(access.offset, thread), thread, false);
  }

  Hash& written(const Access& access, Thread& thread) {
    return element(access.tensor, value(access.offset, thread), thread, true);
  }

  Hash read(const Source& source, Thread& thread) {
    if (const auto* access = std::get_if<Access>(&source.value)) return read(*access, thread);
    if (const auto* index = std::get_if<Index>(&source.value)) return value(*index, thread);
    return as_integer(bindings_.number(std::get<Scalar>(source.value)));
  }

  void compute(const Statement& statement, Thread& thread) {
    const TensorId tensor = statement.target.tensor;
    const Op& op = graph_[tensor].op;
    const bool passes_one_on = is_copy(graph_, tensor) || op.kind == OpKind::Pad || op.kind == OpKind::Cat;
    Hash hash = std::hash<std::string>()(op.label);
    for (const Source& source : statement.sources) {
      if (!holds(source.when, thread)) continue;
      hash = passes_one_on ? read(source, thread) : mix(hash, read(source, thread));
      if (passes_one_on) break;
    }
    written(statement.target, thread) = hash;
  }

  void copy_vector(const Statement& copy, Thread& thread) {
    for (std::int64_t lane = 0; lane < *copy.extent.constant(); ++lane) {
      const auto at_lane = [&](const Access& access) {
        const bool is_local = graph_[access.tensor].memory == MemoryType::Local;
        return Access{access.tensor, access.offset + (is_local ? copy.lane_stride : 1) * lane};
      };
      const Hash moved = read(at_lane(std::get<Access>(copy.sources[0].value)), thread);
      written(at_lane(copy.target), thread) = moved;
    }
  }

  /// Every reduction adds hashes, so each term must come exactly once, and in any order.
  void reduce(const Statement& statement, const Threads& threads) {
    const bool across_blocks = statement.kind == Kind::GridReduce;
    const auto team_of = [&](const Thread& thread) {
      return std::pair(across_blocks ? value(statement.blocks.number, thread) : thread.block,
                       value(statement.threads.number, thread));
    };
    const Index blocks_after = statement.blocks.size - statement.blocks.rank - 1;
    for (std::int64_t each = 0; each < *statement.extent.constant(); ++each) {
      const Access accumulator{statement.target.tensor, statement.target.offset + each};
      std::map<std::pair<std::int64_t, std::int64_t>, Hash> sums;
      for (Thread* thread : threads) sums[team_of(*thread)] += read(accumulator, *thread);
      for (Thread* thread : threads)
        written(accumulator, *thread) =
            value(blocks_after, *thread) == 0 ? sums[team_of(*thread)] : kUnwritten;
    }
  }

  /// The team's first thread stands for all, and each element depends on the whole of its operands' rows.
  void apply_to_row(const Statement& row, Thread& thread) {
    if (value(row.threads.rank, thread) != 0 || !holds(row.sources[0].when, thread)) return;
    const auto steps_of = [&](int slot) -> std::int64_t {
      if (slot == 0) return value(row.extent, thread);
      const Source& writes = row.sources.back();
      return holds(writes.when, thread) ? value(std::get<Index>(writes.value), thread) : 0;
    };
    std::int64_t& step = known_[row.variable];
    Hash hash = 0;
    for (int slot = 0; slot < length(graph_[row.target.tensor].op.operands); ++slot) {
      for (step = 0; step < steps_of(slot); ++step) hash = mix(hash, read(row.sources[slot], thread));
    }
    for (step = 0; step < steps_of(0); ++step) written(row.target, thread) = mix(hash, step);
  }

  void accumulate(const Statement& statement, Thread& thread) {
    Hash term = read(statement.sources[0], thread);
    if (statement.sources.size() == 2) term = mix(term, read(statement.sources[1], thread));
    written(statement.target, thread) += term;
  }

  void execute_alone(const Statement& statement, Thread& thread) {
    const TensorId tensor = statement.target.tensor;
    switch (statement.kind) {
      case Kind::Allocate:
        return thread.registers[tensor].assign(kernel_.buffers.at(tensor).elements, kUnwritten);
      case Kind::VectorCopy: return copy_vector(statement, thread);
      case Kind::Initialize: written(statement.target, thread) = 0; return;
      case Kind::Accumulate: return accumulate(statement, thread);
      case Kind::Row: return apply_to_row(statement, thread);
      default: return compute(statement, thread);
    }
  }

  void execute(const std::vector<Statement>& body, const Threads& threads) {
    if (threads.empty()) return;
    for (const Statement& statement : body) {
      if (statement.kind == Kind::Loop) {
        const std::int64_t steps = value(statement.extent, *threads[0]);
        for (std::int64_t& step = known_[statement.variable] = 0; step < steps; ++step)
          execute(statement.body, threads);
      } else if (statement.kind == Kind::If) {
        Threads taking = threads;
        for (const Condition& condition : statement.conditions)
          std::erase_if(taking, [&](const Thread* thread) { return !holds(condition, *thread); });
        execute(statement.body, taking);
      } else if (statement.kind == Kind::Barrier) {
        ++barriers_;
      } else if (statement.kind == Kind::BlockReduce || statement.kind == Kind::GridReduce) {
        reduce(statement, threads);
      } else {
        for (Thread* thread : threads) execute_alone(statement, *thread);
      }
    }
  }

  const Kernel& kernel_;
  const Graph& graph_;
  const Bindings& bindings_;
  IdVector<AtomId, std::int64_t> known_;  // The parameters, and the variables of the open loops.
  std::map<std::pair<TensorId, int>, std::unordered_map<std::int64_t, Cell>> memory_;  // By block, if shared.
  Hash spare_ = 0;
  int barriers_ = 0;
  Simulation result_;
};

}  // namespace

Simulation simulate(const Kernel& kernel, const Bindings& bindings) {
  return Simulator(kernel, bindings).run();
}

}  // namespace fusestep::property
