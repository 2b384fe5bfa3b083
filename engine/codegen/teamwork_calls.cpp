#include "engine/codegen/teamwork_calls.h"

#include <fmt/format.h>

#include "engine/lower/teamwork.h"

namespace fusestep {
namespace {

using Lines = std::vector<std::string>;

class CallWriter {
 public:
  CallWriter(const Statement& statement, ValuePrinter& values, const TeamMemory& memory)
      : statement_(statement),
        id_(statement.target.tensor),
        graph_(values.kernel().graph),
        plan_(statement.teamwork),
        values_(values),
        memory_(memory) {}

  Lines write() {
    if (statement_.kind == Statement::Kind::BlockReduce) return block_reduce();
    if (statement_.kind == Statement::Kind::GridReduce) return grid_reduce();
    if (graph_[id_].op.kind == OpKind::Scan) return scan();
    return graph_[id_].op.kind == OpKind::Argsort ? argsort() : scatter();
  }

 private:
  template <typename Indices>
  std::string text(const Indices& indices) {
    return values_.indices().text(indices);
  }

  std::string team() {
    const Team& threads = statement_.threads;
    return fmt::format("Team<{}, {}, {}, {}>({}, {})", text(threads.size), text(threads.teams), plan_.lanes,
                       plan_.lane_distance, text(threads.rank), text(threads.number));
  }

  [[nodiscard]] std::string scratch() const { return plan_.scratch_bytes > 0 ? memory_.scratch : "nullptr"; }

  [[nodiscard]] const std::string& workspace(
      KernelParameter::Kind kind = KernelParameter::Kind::Workspace) const {
    return memory_.workspaces.at({id_, kind});
  }

  Lines block_reduce() {
    return {fmt::format("block_reduce<{}, {}>(&{}, {},", text(statement_.extent), plan_.chunk,
                        values_.place(statement_.target), values_.fold_lambda(id_)),
            fmt::format("{}, {});", team(), scratch())};
  }

  Lines grid_reduce() {
    const Team& blocks = statement_.blocks;
    return {fmt::format("grid_reduce<{}, {}, {}>(&{}, {},", text(statement_.extent), plan_.chunk,
                        plan_.fan_in, values_.place(statement_.target), values_.identity(id_).text),
            fmt::format("{}, {}, {},", values_.fold_lambda(id_), team(), scratch()),
            fmt::format("{}, {}, {}, {}, {});", workspace(), workspace(KernelParameter::Kind::Counters),
                        text(blocks.rank), text(blocks.size), text(blocks.number))};
  }

  /// The arguments that every row helper starts with.
  std::string row() {
    const std::vector<Condition>& exists = statement_.sources[0].when;
    return fmt::format("{}, {}, {}", text(statement_.extent), exists.empty() ? "true" : text(exists), team());
  }

  std::string loader(int slot, DataType type) {
    return fmt::format("[&](index_t {}) {{ return {}; }},", text(statement_.variable),
                       values_.read(statement_.sources[slot], type).text);
  }

  /// The last argument.
  std::string storer(DataType type) {
    const std::string value = values_.claim("value");
    return fmt::format("[&](index_t {}, {} {}) {{ {} = {}; }});", text(statement_.variable), cuda_type(type),
                       value, values_.place(statement_.target),
                       converted({value, type}, graph_[id_].type).text);
  }

  Lines scan() {
    const DataType type = computed_type(graph_[id_].type);
    return {fmt::format("scan_row<{}>({}, {},", plan_.chunk, row(), scratch()),
            fmt::format("{}, {},", values_.identity(id_).text, values_.fold_lambda(id_)), loader(0, type),
            storer(type)};
  }

  Lines argsort() {
    const std::string space =
        plan_.workspace_bytes == 0
            ? scratch() + ", 0"
            : fmt::format("{}, {}", workspace(), text(statement_.blocks.number * statement_.threads.teams));
    const DataType key = sort_key_type(values_.kernel(), statement_);
    const DataType place = size_in_bytes(key) == 8 ? DataType::Int : DataType::Int32;
    return {fmt::format("argsort_row<{}, SortEntry<{}, {}>>(", graph_[id_].op.dims[1] != 0, cuda_type(key),
                        cuda_type(place)),
            fmt::format("{}, {},", row(), space), loader(0, key), storer(place)};
  }

  Lines scatter() {
    const Source& writes = statement_.sources.back();
    const std::string count = text(std::get<Index>(writes.value));
    const DataType type = graph_[id_].type;
    return {fmt::format("scatter_row<{}>({}, {},", plan_.chunk, row(), scratch()),
            writes.when.empty() ? count + "," : fmt::format("{} ? {} : 0,", text(writes.when), count),
            loader(0, type),
            loader(1, DataType::Int),
            loader(2, type),
            storer(type)};
  }

  const Statement& statement_;
  TensorId id_;
  const Graph& graph_;
  const Teamwork& plan_;
  ValuePrinter& values_;
  const TeamMemory& memory_;
};

}  // namespace

std::vector<std::string> teamwork_call(const Statement& statement, ValuePrinter& values,
                                       const TeamMemory& memory) {
  return CallWriter(statement, values, memory).write();
}

}  // namespace fusestep
