#include "engine/codegen/index_printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/ir/printer.h"

namespace fusestep {
namespace {

using AtomKind = Atom::Kind;

bool is_division(const Atom& atom) {
  return atom.kind == AtomKind::Div || atom.kind == AtomKind::Mod || atom.kind == AtomKind::CeilDiv;
}
bool is_sum(const Index& index) {
  return std::ranges::count_if(index.terms(), [](const Term& term) { return !term.atoms.empty(); }) > 1;
}

/// An atom is newer than those that it is made of, so this orders a part after the parts that it uses.
auto definition_order(const Index& part) {
  AtomId newest;
  for (const Term& term : part.terms())
    newest = std::max(newest, term.atoms.empty() ? AtomId{} : term.atoms.back());
  return std::pair(newest, part.terms().size());
}

}  // namespace

IndexPrinter::IndexPrinter(const Kernel& kernel, Names& names)
    : kernel_(kernel),
      atoms_(kernel.atoms),
      names_(names),
      may_be_negative_(std::ranges::any_of(kernel.graph.transforms, [](const Transform& each) {
        return each.kind == TransformKind::Resize;
      })) {}

void IndexPrinter::collect(const Index& index, std::set<Index>& parts) const {
  for (const Term& term : index.terms()) {
    for (const AtomId id : term.atoms) {
      const Atom& atom = atoms_[id];
      if (!is_division(atom) || !parts.insert(atoms_.alone[id]).second) continue;
      if (is_sum(atom.left)) parts.insert(atom.left);
      collect(atom.left, parts);
      collect(atom.right, parts);
    }
  }
}

void IndexPrinter::collect(const std::vector<Statement>& body, std::set<Index>& parts) const {
  for (const Statement& statement : body) {
    for_each_index(statement, [&](const Index& index) { collect(index, parts); });
    for (const Condition& condition : statement.conditions) {
      if (is_sum(condition.left)) parts.insert(condition.left);
    }
    collect(statement.body, parts);
  }
}

bool IndexPrinter::is_fixed(const Index& index) const {
  const auto is_fixed_atom = [&](AtomId id) {
    const Atom& atom = atoms_[id];
    if (atom.kind == AtomKind::Loop) return std::ranges::find(scopes_, id, &Scope::variable) != scopes_.end();
    return !is_division(atom) || (is_fixed(atom.left) && is_fixed(atom.right));
  };
  return std::ranges::all_of(
      index.terms(), [&](const Term& term) { return std::ranges::all_of(term.atoms, is_fixed_atom); });
}

const std::string* IndexPrinter::name_of(const Index& index) const {
  for (const Scope& scope : scopes_) {
    for (const auto& [part, name] : scope.defined) {
      if (part == index) return &name;
    }
  }
  return nullptr;
}

std::string IndexPrinter::name_for(const Index& part) {
  const auto [entry, is_new] = given_names_.try_emplace(part);
  if (!is_new) return entry->second;
  const Atom& first = atoms_[part.terms().back().atoms.at(0)];
  const auto suggested = atoms_.axes.find(part);
  if (!is_sum(part) && first.kind == AtomKind::Loop)
    return entry->second = names_.claim(axis_name(kernel_.graph, first.loop));
  if (suggested != atoms_.axes.end()) {
    const auto [axis, is_first_lane] = suggested->second;
    return entry->second = names_.claim(axis_name(kernel_.graph, axis) + (is_first_lane ? "_first" : ""));
  }
  return entry->second = names_.claim(!is_sum(part) && first.kind == AtomKind::CeilDiv ? "steps" : "index");
}

std::vector<std::string> IndexPrinter::enter(const std::vector<Statement>& body, AtomId variable) {
  scopes_.push_back({variable});
  std::set<Index> found;
  collect(body, found);
  std::vector<Index> parts(found.begin(), found.end());
  std::ranges::stable_sort(parts, {}, definition_order);
  std::vector<std::string> lines;
  for (const Index& part : parts) {
    if (!is_fixed(part) || name_of(part) != nullptr) continue;
    const std::string name = name_for(part);
    lines.push_back(fmt::format("const index_t {} = {};", marked(part, name, true),
                                marked(part, definition(part), true)));
    scopes_.back().defined.emplace_back(part, name);
  }
  return lines;
}

std::string IndexPrinter::marked(const Index& index, const std::string& text, bool is_part) {
  return spans_ != nullptr ? spans_->mark(index, text, is_part) : text;
}

std::string IndexPrinter::operand(const Index& index) {
  const std::string spelled = text(index);
  return spelled.find(' ') == std::string::npos ? spelled : "(" + spelled + ")";
}

std::string IndexPrinter::definition(const Index& part) {
  if (is_sum(part)) return text(part);
  const Atom& atom = atoms_[part.terms()[0].atoms[0]];
  if (atom.kind == AtomKind::CeilDiv)
    return fmt::format("ceil_div({}, {})", text(atom.left), text(atom.right));
  return fmt::format("{} {} {}", operand(atom.left), atom.kind == AtomKind::Div ? '/' : '%',
                     operand(atom.right));
}

std::string IndexPrinter::text(AtomId id) {
  const Atom& atom = atoms_[id];
  if (atom.kind == AtomKind::Parameter) return parameters_.at(atom.value);
  if (atom.kind != AtomKind::Launch) return marked(atoms_.alone[id], name_for(atoms_.alone[id]), true);
  // The built-ins are unsigned and 32 bits wide, which is wrong for a difference and for a large product.
  const std::string name = marked(atoms_.alone[id], std::string(fusestep::name_of(atom.launch)), true);
  return kernel_.index_type == DataType::Int || may_be_negative_ ? fmt::format("index_t({})", name) : name;
}

std::string IndexPrinter::text(const Index& index) {
  if (index == 0) return "0";
  struct Summand {
    AtomId order;
    std::int64_t coefficient;
    std::string factors;

    void multiply_by(const std::string& factor) {
      factors.append(factors.empty() ? "" : " * ").append(factor);
    }
  };
  std::vector<Summand> summands;
  summands.reserve(index.terms().size());
  Index rest = index;
  for (const Scope& scope : std::views::reverse(scopes_)) {
    for (const auto& [part, name] : std::views::reverse(scope.defined)) {
      const auto last = std::ranges::find(rest.terms(), part.terms().back().atoms, &Term::atoms);
      if (!is_sum(part) || last == rest.terms().end()) continue;
      const std::int64_t times = last->coefficient / part.terms().back().coefficient;
      const Index multiple = part * times;
      if (times == 0 || !std::ranges::includes(rest.terms(), multiple.terms())) continue;
      summands.push_back({AtomId{}, times, marked(part, name, true)});
      rest = rest - multiple;
    }
  }
  // Variables come before sizes within a term, outer variables first among terms, and a constant last.
  const auto is_size = [&](AtomId id) {
    return atoms_[id].kind == AtomKind::Parameter || atoms_[id].kind == AtomKind::CeilDiv;
  };
  for (const Term& term : rest.terms()) {
    const auto variable = std::ranges::find_if_not(term.atoms, is_size);
    Summand summand{variable == term.atoms.end() ? AtomId{atoms_.all.size()} : *variable, term.coefficient};
    for (const bool sizes : {false, true}) {
      for (const AtomId id : term.atoms) {
        if (is_size(id) == sizes) summand.multiply_by(text(id));
      }
    }
    summands.push_back(std::move(summand));
  }
  std::ranges::stable_sort(summands, {}, &Summand::order);
  std::string spelled;
  for (Summand& summand : summands) {
    const std::int64_t size = std::abs(summand.coefficient);
    if (size != 1 || summand.factors.empty()) summand.multiply_by(std::to_string(size));
    const std::string_view sign =
        summand.coefficient < 0 ? (spelled.empty() ? "-" : " - ") : (spelled.empty() ? "" : " + ");
    spelled.append(sign).append(summand.factors);
  }
  return marked(index, spelled, false);
}

std::string IndexPrinter::text(const std::vector<Condition>& conditions) {
  constexpr std::array kRelations = {"<", ">=", "=="};
  std::vector<std::string> tests;
  for (const Condition& each : conditions) {
    tests.push_back(fmt::format("{} {} {}", text(each.left),
                                kRelations.at(static_cast<size_t>(each.relation)), text(each.right)));
    if (spans_ != nullptr) tests.back() = spans_->mark(each, tests.back());
  }
  return fmt::format("{}", fmt::join(tests, " && "));
}

}  // namespace fusestep
