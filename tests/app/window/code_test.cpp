#include "app/window/widgets/code_view.h"
#include "engine/ir/printer.h"
#include "engine/support/containers.h"
#include "tests/app/window/real_window.h"
#include "tests/app/window/screen.h"
#include "tests/engine/nvrtc/fresh_cache.h"

namespace fusestep::window {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::string replaced(std::string text, std::string_view old, std::string_view with) {
  return text.replace(text.find(old), old.size(), with);
}

TEST(TextBuffer, TypesBreaksLinesAndUndoesAWordAtATime) {
  TextBuffer buffer("  if x:");
  buffer.move(Motion::LineEnd);
  buffer.break_line(4);
  for (const char letter : std::string("go on")) buffer.insert({&letter, 1});
  EXPECT_EQ(buffer.text(), "  if x:\n      go on");
  buffer.undo();
  EXPECT_EQ(buffer.text(), "  if x:\n      go ");
  buffer.redo();
  buffer.erase(Motion::WordLeft);
  buffer.select_all();
  buffer.indent(-4);
  EXPECT_EQ(buffer.text(), "if x:\n  go ");
  for (int edit = 0; edit < 9; ++edit) buffer.undo();
  EXPECT_EQ(buffer.text(), "  if x:");
}

TEST(TextBuffer, NeverSplitsACharacterOrAWindowsLineEnd) {
  TextBuffer buffer("aé\r\nb");
  buffer.move_to({1, 2});
  EXPECT_EQ(buffer.caret().byte, 1);
  buffer.move_to({2, 0});
  buffer.erase(Motion::Left);
  buffer.erase(Motion::Left);
  EXPECT_EQ(buffer.text(), "ab");
  buffer.move_to({7, 7});
  buffer.erase(Motion::Right);
  EXPECT_EQ(buffer.caret(), (TextPlace{1, 2}));
}

TEST(Listing, SearchMindsCaseOnlyForACapital) {
  const Listing listing = cuda_listing("T1 = t1;\nT1");
  EXPECT_EQ(find_all(listing, "t1").size(), 3);
  EXPECT_THAT(find_all(listing, "T1"), ElementsAre(CodeRange{1, 0, 2}, CodeRange{2, 0, 2}));
}

TEST(Listing, PtxHasOpcodesTypesAndRegisters) {
  const Listing listing = ptx_listing("\t@%p1 add.s32 %r1, %tid.x, 4;");
  std::vector<Ink> inks;
  for (const CodeLine::Token& token : listing.at(0).tokens) {
    if (token.ink != Ink::Plain) inks.push_back(token.ink);
  }
  using enum Ink;
  EXPECT_THAT(inks, ElementsAre(Name, Call, Type, Name, Name, Number));
}

class CodeTest : public WindowTest {
 protected:
  void open_from_disk(const std::string& script, Panel view = Panel::Dataflow) {
    file = folder.write("fusion.py", script);
    shell = std::make_unique<Shell>(open_file(file, {}, DeviceChoice::Virtual), view);
    session().runner.device = DeviceChoice::Virtual;
    settle();
  }

  SourceEditor& source() { return session().source; }

  void look_at_file() {
    for (int look = 0; look < 2; ++look) source().check_file(session().jobs);
    settle();
  }

  static TextPlace place_of(const CodeView& view, std::string_view text) {
    const CodeRange found = find_all(view.fitted, text).at(0);
    return {found.line, found.begin};
  }

  static std::string lit_text(const CodeView& view, Colour colour) {
    std::string text;
    for (const auto& [line, light] : view.lit)
      text += light == colour ? view.listing.at(line - 1).text + "\n" : "";
    return text;
  }

  void point_at(const std::string& panel, const CodeView& view, std::string_view text) {
    const TextPlace place = place_of(view, text);
    move_mouse(area(panel + "/code").centre());
    for (int turn = 0; turn < 200 && !area(panel + "/code").grown(-2).holds(view.cell_of(place).centre());
         ++turn) {
      ImGui::GetIO().AddMouseWheelEvent(
          0, view.cell_of(place).centre().y < area(panel + "/code").centre().y ? 1 : -1);
      settle();
    }
    move_mouse(view.cell_of(place).centre());
  }

  void click_on(const std::string& panel, const CodeView& view, std::string_view text) {
    point_at(panel, view, text);
    ImGui::GetCurrentContext()->Time += 1;
    hold_mouse(true);
    hold_mouse(false);
    settle();
  }

  void write(const std::string& text) {
    ImGui::GetIO().AddInputCharactersUTF8(text.c_str());
    settle();
  }

  /// Types over the line that has `old` in it.
  void retype(const std::string& panel, const CodeView& view, std::string_view old, const std::string& line) {
    click_on(panel, view, old);
    if (!view.editing) press(ImGuiKey_E, ImGuiMod_Ctrl);
    ASSERT_TRUE(view.editing);
    press(ImGuiKey_End);
    press(ImGuiKey_Home, ImGuiMod_Shift);
    write(line);
  }

  ScratchFolder folder;
  std::string file;
};

TEST_F(CodeTest, ALoopVariableSelectsItsAxisAndAnAxisInTheIrMarksItsVariable) {
  open_from_disk(scripts::split_but_no_merge());
  click("Window/IR");
  const Graph& graph = session().compilation().segments[0].schedule.graph();
  const Tensor& output = graph[viz::tensor_named(graph, "tv2")];
  const std::string inner = axis_name(graph, output.loop[2].axis);
  click_on("CUDA", shell->cuda.code(), inner + " = 0");
  EXPECT_EQ(session().selection.tensor.name, "tv2");
  EXPECT_EQ(session().selection.axis, output.loop[2].axis);
  EXPECT_EQ(session().selection.loop, 2);
  EXPECT_EQ(lit_text(shell->script.code(), theme.colours.selection), "    tv2 = fd.ops.mul(tv1, 1.5)\n");

  EXPECT_EQ(shell->ir.code().lit_name, inner);
  const std::string middle = axis_name(graph, output.loop[1].axis);
  click_on("IR", shell->ir.code(), middle + "{");
  EXPECT_EQ(session().selection.loop, 1);
  const CodeView& cuda = shell->cuda.code();
  const CodeRange marked = cuda.lit_ranges.at(0);
  EXPECT_EQ(cuda.listing[marked.line - 1].text.substr(marked.begin, marked.end - marked.begin), middle);
}

TEST_F(CodeTest, EveryStageOfTheIrSelectsTensors) {
  open_from_disk(scripts::two_kernels(), Panel::Ir);
  for (const std::string stage : {"Graph", "Concrete", "Schedule", "Kernel"}) {
    click("IR/" + stage);
    click_on("IR", shell->ir.code(), "exp(");
    EXPECT_EQ(session().selection.tensor.name, "grown") << stage;
    click("Script/line 4");
    EXPECT_THAT(lit_text(shell->ir.code(), theme.colours.selection), Not(HasSubstr("exp("))) << stage;
  }
}

TEST_F(CodeTest, AnInstructionSelectsItsCudaLineAndALineItsInstructions) {
  open_from_disk(scripts::chain("    tv1.compute_at(tv2, 3)\n"), Panel::Ptx);
  click_on("PTX", shell->ptx.code(), "0f3FC00000");
  const CodeView& cuda = shell->cuda.code();
  EXPECT_EQ(session().selection.tensor.name, "tv2");
  EXPECT_EQ(cuda.picked_line, place_of(cuda, "* 1.5f").line);
  click_on("CUDA", cuda, "sinf(");
  EXPECT_THAT(lit_text(shell->ptx.code(), theme.colours.selection),
              testing::AllOf(HasSubstr("ld.global"), Not(HasSubstr("0f3FC00000"))));
}

TEST_F(CodeTest, HoveringAPredicateSaysWhichSplitNeedsIt) {
  open_from_disk(scripts::split_but_no_merge(), Panel::Cuda);
  point_at("CUDA", shell->cuda.code(), "< tv0_size2)");
  EXPECT_THAT(shell->landmarks, testing::Contains(testing::Key(HasSubstr("CUDA/Needed because split("))));
}

TEST_F(CodeTest, SearchCountsAndGoesRoundAndCopyTakesLinesOrAll) {
  open_from_disk(scripts::chain());
  click("Script/line 5");
  press(ImGuiKey_C, ImGuiMod_Ctrl);
  EXPECT_STREQ(ImGui::GetClipboardText(), "    tv1 = fd.ops.sin(tv0)\n");
  press(ImGuiKey_F, ImGuiMod_Ctrl);
  write("fd.ops");
  EXPECT_TRUE(shows("Script/1 of 2"));
  press(ImGuiKey_Enter);
  EXPECT_TRUE(shows("Script/2 of 2"));
  press(ImGuiKey_F3);
  EXPECT_TRUE(shows("Script/1 of 2"));
  press(ImGuiKey_Escape);
  EXPECT_FALSE(shows("Script/query"));
  EXPECT_EQ(session().selection.tensor.name, "tv1");
  click("Script/Copy");
  click("Script/Everything");
  EXPECT_EQ(ImGui::GetClipboardText(), scripts::chain());
}

TEST_F(CodeTest, ABrokenEditIsMarkedAtItsLineAndKeepsTheLastGoodPlace) {
  open_from_disk(scripts::chain());
  go_to_step(session(), 2);
  const SharedDocument good = session().document;
  const CodeView& script = shell->script.code();
  retype("Script", script, "sin(tv0)", "tv1 = fd.ops.cos(tv9)");
  press(ImGuiKey_LeftArrow);
  press(ImGuiKey_Enter, ImGuiMod_Ctrl);
  EXPECT_THAT(script.errors, ElementsAre(testing::Pair(5, HasSubstr("tv9"))));
  EXPECT_EQ(session().document, good);
  EXPECT_EQ(session().step, 2);

  press(ImGuiKey_Backspace);
  write("0");
  press(ImGuiKey_Enter, ImGuiMod_Ctrl);
  EXPECT_TRUE(script.errors.empty());
  EXPECT_THAT(shell->cuda.code().buffer.text(), HasSubstr("cosf("));
  EXPECT_EQ(session().step, 2);
  EXPECT_EQ(read_file(file), scripts::chain());
  click("Script/Save");
  EXPECT_EQ(read_file(file), replaced(scripts::chain(), "sin", "cos"));
  EXPECT_FALSE(source().has_unsaved_edits());
}

TEST_F(CodeTest, EditedCudaRunsInPlaceOfTheKernelAndItsErrorsAreMarked) {
  open_from_disk(scripts::chain("    tv1.compute_at(tv2, 3)\n"), Panel::Cuda);
  const CodeView& cuda = shell->cuda.code();
  const int line = place_of(cuda, "sinf(").line;
  const auto run_with = [&](const std::string& old, const std::string& value) {
    retype("CUDA", cuda, old, "const float tv1 = " + value + ";");
    press(ImGuiKey_Enter, ImGuiMod_Ctrl);
  };
  run_with("sinf(", "nonsense");
  EXPECT_THAT(cuda.errors, ElementsAre(testing::Pair(line, HasSubstr("nonsense"))));
  const Graph& graph = session().graph;
  const std::string counter = axis_name(graph, graph[viz::tensor_named(graph, "tv2")].loop[2].axis);
  run_with("nonsense", "tv0[9999 + " + counter + "]");
  EXPECT_THAT(cuda.errors, ElementsAre(testing::Pair(line, HasSubstr("out-of-bounds"))));
  run_with("9999", "2.0f");
  EXPECT_TRUE(cuda.errors.empty());
  EXPECT_TRUE(shows("CUDA/failed"));

  EXPECT_TRUE(source().save());
  EXPECT_EQ(read_file(folder / "fusion.segment0.cu"), cuda.buffer.text());
  click("CUDA/Revert");
  EXPECT_EQ(cuda.buffer.text(), session().compilation().segments[0].cuda.text);
  EXPECT_TRUE(source().kernels().empty());
}

TEST_F(CodeTest, TheWindowOutlivesAnErrorOfTheGpu) {
  const ScopedVariable driver("FUSESTEP_CUDA_DRIVER", FUSESTEP_STAND_IN_DRIVER);
  open_from_disk(scripts::chain(), Panel::Tensors);
  const std::string cuda = session().compilation().segments[0].cuda.text;
  source().edit_kernel(0, replaced(cuda, "sinf(", "tv0[99999] + sinf("));
  session().runner.device = DeviceChoice::Gpu;
  press(ImGuiKey_F5);
  ASSERT_TRUE(session().runner.last().error);
  EXPECT_THAT(session().runner.last().error->what(), HasSubstr("CUDA_ERROR_ILLEGAL_ADDRESS"));
  EXPECT_THAT(session().runner.last().error->hint, HasSubstr("virtual"));
  EXPECT_TRUE(shows("Tensors/The fusion did not run"));

  session().runner.device = DeviceChoice::Virtual;
  press(ImGuiKey_F5);
  ASSERT_TRUE(session().runner.last().value);
  EXPECT_EQ(session().runner.last().value->findings.at(0).finding.kind, "out-of-bounds");
}

TEST_F(CodeTest, TheWindowOutlivesAMissingDriver) {
  const ScopedVariable driver("FUSESTEP_CUDA_DRIVER", "/no/driver");
  open_from_disk(scripts::chain(), Panel::Tensors);
  session().runner.device = DeviceChoice::Gpu;
  press(ImGuiKey_F5);
  ASSERT_TRUE(session().runner.last().error);
  EXPECT_THAT(session().runner.last().error->hint, HasSubstr("install NVIDIA's driver"));
  EXPECT_TRUE(shows("Tensors/The fusion did not run"));

  session().runner.device = DeviceChoice::Virtual;
  press(ImGuiKey_F5);
  ASSERT_TRUE(session().runner.last().value);
  EXPECT_TRUE(session().runner.last().value->ok);
}

TEST_F(CodeTest, EveryLineOfEditedCudaThatDoesNotCompileIsMarked) {
  open_from_disk(scripts::chain(), Panel::Cuda);
  source().edit_kernel(0, "__global__ void f(int* a) { *a = first;\n*a = 1;\n*a = second; }\n");
  press(ImGuiKey_F5);
  click("Window/CUDA");
  EXPECT_THAT(shell->cuda.code().errors,
              ElementsAre(testing::Pair(1, HasSubstr("first")), testing::Pair(3, HasSubstr("second"))));
}

TEST_F(CodeTest, AnEditOfAKernelThatHasChangedIsKeptButDoesNotRun) {
  open_from_disk(scripts::chain(), Panel::Cuda);
  source().edit_kernel(0, "// mine");
  write_file(file, replaced(scripts::chain(), "sin", "tanh"));
  look_at_file();
  EXPECT_THAT(shell->cuda.code().buffer.text(), HasSubstr("tanhf("));
  EXPECT_TRUE(source().kernels().empty());
  click("CUDA/Use it anyway");
  EXPECT_EQ(source().kernels().at(0).text, "// mine");
}

TEST_F(CodeTest, AFileThatChangesReloadsAndKeepsThePlace) {
  open_from_disk(scripts::split_but_no_merge());
  go_to_step(session(), 4);
  click("Script/line 5");
  write_file(file, "# A new first line.\n" + scripts::split_but_no_merge());
  look_at_file();
  EXPECT_EQ(session().document->text, read_file(file));
  EXPECT_EQ(session().step, 4);
  EXPECT_EQ(lit_text(shell->script.code(), theme.colours.selection), "    tv1 = fd.ops.sin(tv0)\n");
}

TEST_F(CodeTest, AFileThatIsDeletedOrHalfWrittenDoesNoHarm) {
  open_from_disk(scripts::chain());
  const SharedDocument good = session().document;
  write_file(file, "");
  look_at_file();
  std::filesystem::remove(file);
  look_at_file();
  EXPECT_TRUE(source().file_is_missing());
  EXPECT_EQ(source().script(), scripts::chain());
  write_file(file, scripts::chain().substr(0, 150));
  look_at_file();
  EXPECT_TRUE(shows("Script/error"));
  write_file(file, scripts::chain());
  look_at_file();
  EXPECT_FALSE(shows("Script/error"));
  EXPECT_EQ(session().document, good);
}

TEST_F(CodeTest, AFileThatChangesUnderUnsavedEditsAsksWhichToKeep) {
  open_from_disk(scripts::chain());
  const std::string mine = replaced(scripts::chain(), "sin", "cos");
  const std::string theirs = replaced(scripts::chain(), "sin", "tanh");
  source().edit_script(mine);
  write_file(file, theirs);
  EXPECT_FALSE(source().save());
  EXPECT_EQ(read_file(file), theirs);
  settle();
  click("Script/Keep my edits");
  EXPECT_EQ(source().script(), mine);

  write_file(file, theirs + "\n");
  look_at_file();
  EXPECT_EQ(source().script(), mine);
  click("Script/Load the file");
  EXPECT_EQ(session().document->text, theirs + "\n");
  EXPECT_FALSE(source().has_unsaved_edits());
}

TEST_F(CodeTest, SavingGoesThroughALinkAndReportsAFolderThatIsNotThere) {
  open_from_disk(scripts::chain());
  std::filesystem::create_symlink(file, folder / "link.py");
  source().edit_script("# mine\n");
  EXPECT_FALSE(source().save_as(folder / "nowhere/fusion.py"));
  EXPECT_TRUE(source().has_unsaved_edits());
  EXPECT_TRUE(source().save_as(folder / "link.py"));
  EXPECT_EQ(read_file(file), "# mine\n");
}

TEST_F(Program, RealKeysMendABrokenScriptSaveItAndRunIt) {
  const std::string broken = replaced(scripts::chain(), "sin(tv0)", "sin(tv9)");
  write_file(folder / "broken.py", broken);
  open(broken);
  const Rect script = area("Script/code");
  const Rect view = {{area("Window/bar 0").max.x, script.min.y - 40}, {900, 400}};
  const Exit exit = on_display(fmt::format(R"({}
    "$fusestep" broken.py --size 1366x768 & window=$!
    titled broken.py; cp Xvfb_screen0 before
    xdotool mousemove {:.0f} {:.0f}; rest; xdotool keydown ctrl key e sleep 1 keyup ctrl; rest
    xdotool key End Left BackSpace 0; titled '^[*]broken.py'
    xdotool keydown ctrl key s sleep 1 keyup ctrl; titled '^broken.py'
    xdotool key F5; rest; cp Xvfb_screen0 after
    kill $window)",
                                           kHelpers, script.centre().x, script.centre().y));
  EXPECT_EQ(read_file(folder / "broken.py"), scripts::chain()) << exit.output;
  const Rect gutter = Rect::at(script.min, {10, script.height()});
  EXPECT_GT(count_on_screen(folder / "before", gutter, colours.bad), 50);
  EXPECT_EQ(count_on_screen(folder / "after", gutter, colours.bad), 0);
  EXPECT_GT(count_on_screen(folder / "after", view, colours.good),
            count_on_screen(folder / "before", view, colours.good) + 50);
}

TEST_F(Program, RealClicksEditAScheduleAndRunIt) {
  open(scripts::split_but_no_merge(), Panel::Domains);
  const Rect view = {{area("Window/bar 0").max.x, area("Window/Tensors").max.y}, {900, 400}};
  const std::string edit = rehearse({"Script/line 6", "Schedule/loop 2", "Schedule/Split"});
  click("Schedule/Split");
  const std::string save = rehearse({"Schedule/Export", "Schedule/Save"});
  const Exit exit = on_display(fmt::format(R"({}
    "$fusestep" replay.py --view domains --size 1366x768 & window=$!
    titled replay.py
    xdotool {}; rest; xdotool key F5; rest
    xdotool {}; rest; xdotool mousemove 2 2 click 1; rest
    xdotool {}; rest; cp Xvfb_screen0 after
    kill $window)",
                                           kHelpers, edit, save, rehearse({"Window/Tensors"})));
  ASSERT_TRUE(std::filesystem::exists(folder / "replay_scheduled.py")) << exit.output;
  EXPECT_THAT(read_file(folder / "replay_scheduled.py"), HasSubstr("tv2.split(2, 4)"));
  EXPECT_GT(count_on_screen(folder / "after", view, colours.good), 50);
}

}  // namespace
}  // namespace fusestep::window
