#pragma once

#include <map>
#include <set>
#include <string>

#include "engine/ir/graph.h"

namespace fusestep {

/// Hands out names, each only once.
class Names {
 public:
  Names() = default;

  /// Starts with the names of the graph's tensors and inputs taken.
  explicit Names(const Graph& graph);

  /// `wanted`, or if that is taken `wanted_2`, `wanted_3` and so on.
  std::string claim(const std::string& wanted);

 private:
  std::set<std::string> taken_;
  std::map<std::string, int> last_number_;
};

/// Gives every tensor and input a name of its own, and tells the symbols. A tensor that the script left
/// unnamed is called after the named one that it leads to and its own op, as in `T3_cast`.
Graph with_unique_names(Graph graph);

/// Calls `change` on every scalar in the graph.
void change_scalars(Graph& graph, const std::function<void(Scalar&)>& change);
void change_scalars(Op& op, const std::function<void(Scalar&)>& change);

}  // namespace fusestep
