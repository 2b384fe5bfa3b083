#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/codegen/code_notes.h"
#include "engine/lower/kernel.h"

namespace fusestep {

/// Finds out where indices and predicates end up in generated text. The printers build lines out of strings,
/// so each piece travels between two control characters, which come out again when its line is complete.
class SpanRecorder {
 public:
  explicit SpanRecorder(const Kernel& kernel);

  /// A part is an index with a name of its own.
  std::string mark(const Index& index, const std::string& text, bool is_part);
  std::string mark(const Condition& condition, const std::string& text);

  /// The lines that follow spell this statement.
  void turn_to(const Statement& statement);

  /// Takes the next line, and returns it without its marks.
  std::string end_line(std::string_view marked, TensorId tensor);

  /// `text` has the recorded lines after `lines_before` others.
  AnnotatedCode finish(std::string text, int lines_before);

 private:
  struct Piece {
    std::variant<Index, Condition> what;
    bool is_part = false;
  };

  std::string mark(Piece piece, const std::string& text);
  void gather_subjects(const Statement& statement);
  [[nodiscard]] int depth_of(AxisId loop) const;
  [[nodiscard]] CodeSpan trace(const Index& index, TensorId tensor, AxisId axis) const;
  [[nodiscard]] CodeSpan explain(const Index& index, bool is_part) const;
  [[nodiscard]] CodeSpan explain(const Condition& condition) const;
  [[nodiscard]] TensorId subject() const { return subjects_.empty() ? TensorId{} : subjects_.back(); }

  const Graph& graph_;
  const Atoms& atoms_;
  IdVector<AxisId, TensorId> owners_;
  std::vector<Piece> pieces_;
  std::vector<TensorId> subjects_;  // What the statement at hand computes.
  AnnotatedCode code_;
};

}  // namespace fusestep
