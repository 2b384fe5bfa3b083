#include "app/window/widgets/finding_list.h"

#include <fmt/format.h>

#include "app/window/glossary.h"
#include "app/window/hunt_commands.h"
#include "app/window/outdated.h"
#include "app/window/widgets/controls.h"
#include "app/window/widgets/no_kernel.h"
#include "app/window/widgets/open_debugger.h"
#include "engine/pipeline/profile/profile.h"
#include "engine/pipeline/shrink/shrink.h"
#include "engine/support/containers.h"
#include "viz/finding_text.h"

namespace fusestep::window {
namespace {

constexpr int kMostFindingsListed = 100;

bool moment_link(const Surface& surface, const std::string& name, std::string_view role,
                 const ThreadMoment& moment) {
  return button(surface, fmt::format("{}{}###{}", role, viz::moment_text(moment), name),
                {"Open the debugger at this moment"});
}

void offer_run(const Context& context, const std::string& why) {
  paragraph(context.colours.muted, why);
  if (button(context, "▶ Run with all checks###run",
             {"On the virtual GPU", !context.session.compilation().error, context.colours.good})) {
    context.session.runner.device = DeviceChoice::Virtual;
    start_run(context.session);
  }
}

void offer_shrinking(const Context& context) {
  const auto& record = context.session.document->shrinkage;
  const std::int64_t elements =
      record ? std::clamp<std::int64_t>(record->elements / 10, 1, kUsualShrinkLimit) : kUsualShrinkLimit;
  if (!button(
          context, "▶ Shrink and run###shrink",
          {.tip = fmt::format("With no tensor larger than {} elements, and the decisions of the full size",
                              grouped_digits(elements)),
           .tint = context.colours.good}))
    return;
  shrink_and_run(context.session, elements);
  show_hunt(context, HuntTool::Shrink);
}

}  // namespace

std::optional<ThreadMoment> draw_finding(const Surface& surface, const Finding& finding,
                                         const std::string& name, const std::string& place) {
  std::optional<ThreadMoment> picked;
  ImGui::PushStyleColor(ImGuiCol_ChildBg, im(surface.colours.bad.faded(0.12F)));
  ImGui::PushStyleVar(ImGuiStyleVar_ChildRounding, px(6));
  ImGui::PushStyleVarY(ImGuiStyleVar_ItemSpacing, px(3));
  ImGui::BeginChild(name.c_str(), {}, ImGuiChildFlags_AutoResizeY | ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleColor();
  {
    const FontScope font(surface.theme.bold, kTextSize);
    paragraph(surface.colours.bad, viz::finding_title(finding) + place);
  }
  surface.mark_last_item(name);
  term_tip(finding.kind);
  paragraph(surface.colours.text, finding.message);
  const auto& other = finding.other_access;
  if (moment_link(surface, name + " access", other ? "Later: " : "At ", finding.moment()))
    picked = finding.moment();
  if (other && moment_link(surface, name + " other access", "Earlier: ", *other)) picked = other;
  if (ImGui::IsWindowHovered() && !ImGui::IsAnyItemHovered()) {
    ImGui::SetMouseCursor(ImGuiMouseCursor_Hand);
    if (ImGui::IsMouseClicked(ImGuiMouseButton_Left)) picked = finding.moment();
  }
  ImGui::EndChild();
  ImGui::PopStyleVar(2);
  return picked;
}

std::vector<Finding> findings_of_segment(const RunResult& result, int segment) {
  std::vector<Finding> findings;
  for (const KernelFinding& found : result.findings) {
    if (found.segment == segment) findings.push_back(found.finding);
  }
  return findings;
}

void draw_findings(const Context& context, const RunResult& result, int most) {
  const bool has_several = context.session.compilation().segments.size() > 1;
  // A moment of other code is none of the kernel as it is now.
  ImGui::BeginDisabled(is_outdated(context.session, result));
  for (int index = 0; index < std::min(length(result.findings), most); ++index) {
    const auto& [segment, finding] = result.findings[index];
    const auto picked = draw_finding(context, finding, fmt::format("finding {}", index),
                                     has_several ? fmt::format(" in segment {}", segment) : "");
    if (picked && !is_outdated(context.session, result)) open_debugger(context, segment, *picked);
  }
  ImGui::EndDisabled();
  const int rest = length(result.findings) - most;
  if (rest > 0 && most >= kMostFindingsListed) {
    paragraph(context.colours.muted, fmt::format("…and {} more; `fusestep run` lists all.", rest));
  } else if (rest > 0 && button(context, fmt::format("…and {} more###more findings", rest))) {
    bring_forward(context.workspace, Panel::Findings);
  }
}

bool is_refusal_for_size(const Error& error) {
  return error.hint.find("--blocks") != std::string::npos || error.hint.find("--shrink") != std::string::npos;
}

namespace {

void draw_run_refusal(const Context& context, const Error& error) {
  Session& session = context.session;
  if (!is_refusal_for_size(error)) return notice(context, "The fusion did not run", error);
  notice(context, context.colours.bad, "The fusion did not run",
         {error.what(),
          "The same fusion can run at smaller sizes, or a few blocks of each kernel at full size."});
  offer_shrinking(context);
  if (session.runner.blocks) return;
  if (next_button(context, "▶ Run only some blocks###some blocks",
                  {.tip = "The first, the last and a few between, on the virtual GPU",
                   .tint = context.colours.good})) {
    session.runner.blocks.emplace();
    start_run(session);
  }
}

}  // namespace

void draw_missing_run(const Context& context, std::string_view invitation) {
  Session& session = context.session;
  Runner& runner = session.runner;
  if (runner.busy()) {
    Progress progress = runner.progress();
    progress.activity.insert(0, "Running: ");
    draw_job_progress(context, progress, "Cancel", [&] { runner.cancel(); });
  } else if (runner.last().error) {
    draw_run_refusal(context, *runner.last().error);
  } else if (session.compilation().error) {
    no_kernel_notice(context, "There is nothing to run");
    if (!session.document->dump && button(context, "Reduce the script to this error###reduce"))
      show_hunt(context, HuntTool::Reduce);
  } else {
    paragraph(context.colours.muted, invitation);
    if (button(context, "▶ Run###run", {.tint = context.colours.good})) start_run(session);
  }
}

void draw_run_findings(const Context& context) {
  const Runner& runner = context.session.runner;
  const auto [result, error] = runner.last();
  if (runner.busy()) return paragraph(context.colours.muted, "Running… " + time_left_text(runner.progress()));
  if (error) return draw_run_refusal(context, *error);
  if (!result)
    return offer_run(context, "A run checks every access of every thread, and lists here what it finds.");
  if (is_outdated(context.session, *result)) {
    offer_run(context, "The code has been edited since the run.");
  } else if (result->device != "virtual") {
    offer_run(context, "Only the virtual GPU checks a kernel's accesses.");
  } else if (result->findings.empty()) {
    paragraph(context.colours.good, result->partial ? "✓ The checks found nothing in the blocks that ran."
                                                    : "✓ The checks found nothing.");
    context.mark_last_item("nothing found");
  }
  draw_findings(context, *result, kMostFindingsListed);
}

}  // namespace fusestep::window
