#include "engine/lower/predicates.h"

#include <algorithm>

#include "engine/support/containers.h"

namespace fusestep {
namespace {

using Kind = Statement::Kind;
using Conditions = std::vector<Condition>;

struct Summary {
  std::optional<Conditions> allowed;  // What all of the code may be put under; nothing if there is no code.
  Conditions needed;                  // What some of it must be put under.

  void add(const Summary& other) {
    for (const Condition& condition : other.needed) add_once(needed, condition);
    if (!allowed) allowed = other.allowed;
    if (other.allowed)
      std::erase_if(*allowed, [&](const Condition& each) { return !contains(*other.allowed, each); });
  }

  [[nodiscard]] Conditions worth_testing(const Conditions& tested) const {
    Conditions conditions = allowed.value_or(Conditions());
    std::erase_if(conditions,
                  [&](const Condition& each) { return !contains(needed, each) || contains(tested, each); });
    return conditions;
  }
};

class Placer {
 public:
  explicit Placer(const Atoms& atoms) : atoms_(atoms) {}

  [[nodiscard]] std::vector<Statement> place(std::vector<Statement> body, Conditions tested) const {
    std::vector<Summary> summaries;
    Summary whole;
    for (const Statement& statement : body) whole.add(summaries.emplace_back(summarize(statement)));
    const Conditions common = whole.worth_testing(tested);
    tested.insert(tested.end(), common.begin(), common.end());

    std::vector<Statement> placed;
    for (size_t each = 0; each < body.size(); ++each) {
      Statement& statement = body[each];
      const Conditions own = summaries[each].worth_testing(tested);
      if (statement.kind == Kind::Loop) {
        Conditions inside = tested;
        inside.insert(inside.end(), own.begin(), own.end());
        statement.body = place(std::move(statement.body), std::move(inside));
      }
      statement.conditions.clear();
      statement.needed.clear();
      const bool continues_if =
          !placed.empty() && placed.back().kind == Kind::If && placed.back().conditions == own;
      if (!own.empty() && !continues_if) placed.push_back({.kind = Kind::If, .conditions = own});
      (own.empty() ? placed : placed.back().body).push_back(std::move(statement));
    }
    if (common.empty()) return placed;
    std::vector<Statement> guarded;
    guarded.push_back({.kind = Kind::If, .conditions = common, .body = std::move(placed)});
    return guarded;
  }

 private:
  [[nodiscard]] Summary summarize(const Statement& statement) const {
    if (statement.kind == Kind::Allocate) return {};
    if (statement.kind != Kind::Loop) return {statement.conditions, statement.needed};
    Summary summary;
    for (const Statement& inner : statement.body) summary.add(summarize(inner));
    if (summary.allowed) {
      std::erase_if(*summary.allowed,
                    [&](const Condition& each) { return atoms_.depends_on(each.left, statement.variable); });
    }
    return summary;
  }

  const Atoms& atoms_;
};

void mark_zeroed(Kernel& kernel, const std::vector<Statement>& body, int ifs,
                 std::map<TensorId, int>& ifs_at_allocation) {
  for (const Statement& statement : body) {
    if (statement.kind == Kind::Allocate) ifs_at_allocation[statement.target.tensor] = ifs;
    if (statement.kind == Kind::Compute || statement.kind == Kind::VectorCopy) {
      const auto allocation = ifs_at_allocation.find(statement.target.tensor);
      if (allocation != ifs_at_allocation.end() && ifs > allocation->second)
        kernel.buffers.at(allocation->first).zeroed = true;
    }
    mark_zeroed(kernel, statement.body, ifs + (statement.kind == Kind::If ? 1 : 0), ifs_at_allocation);
  }
}

}  // namespace

void place_predicates(Kernel& kernel) {
  kernel.body = Placer(kernel.atoms).place(std::move(kernel.body), {});
  std::map<TensorId, int> ifs_at_allocation;
  mark_zeroed(kernel, kernel.body, 0, ifs_at_allocation);
}

}  // namespace fusestep
