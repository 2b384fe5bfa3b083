#include "app/window/widgets/controls.h"

#include <imgui_internal.h>

#include <cmath>

#include "engine/support/containers.h"

namespace fusestep::window {

void continue_line(float width) {
  const float right = ImGui::GetCursorScreenPos().x + ImGui::GetContentRegionAvail().x;
  if (ImGui::GetItemRectMax().x + ImGui::GetStyle().ItemSpacing.x + width <= right) ImGui::SameLine();
}

float width_of(std::string_view text) {
  return ImGui::CalcTextSize(text.data(), text.data() + text.size()).x;
}

float button_width(const std::string& label) {
  return ImGui::CalcTextSize(label.c_str(), nullptr, true).x + 2 * ImGui::GetStyle().FramePadding.x;
}

bool button(const Surface& surface, const std::string& label, const ButtonStyle& style) {
  const bool tinted = style.tint.visible();
  if (tinted) {
    ImGui::PushStyleColor(ImGuiCol_Button, im(mix(surface.colours.raised, style.tint, 0.26F)));
    ImGui::PushStyleColor(ImGuiCol_ButtonHovered, im(mix(surface.colours.raised, style.tint, 0.38F)));
    ImGui::PushStyleColor(ImGuiCol_Text, im(mix(surface.colours.text, style.tint, 0.55F)));
  }
  ImGui::BeginDisabled(!style.enabled);
  const bool pressed = ImGui::Button(label.c_str());
  ImGui::EndDisabled();
  ImGui::PopStyleColor(tinted ? 3 : 0);
  const size_t hidden = label.find("###");
  surface.mark_last_item(hidden == std::string::npos ? label : label.substr(hidden + 3));
  tip(style.tip);
  return pressed;
}

bool next_button(const Surface& surface, const std::string& label, const ButtonStyle& style) {
  continue_line(button_width(label));
  return button(surface, label, style);
}

bool choice(const Surface& surface, const std::vector<std::string>& labels, int& chosen) {
  const int before = chosen;
  ImGui::PushStyleVarX(ImGuiStyleVar_ItemSpacing, px(2));
  for (int index = 0; index < length(labels); ++index) {
    if (index > 0) continue_line(button_width(labels[index]));
    if (button(surface, labels[index], {.tint = index == before ? surface.colours.selection : Colour{}})) {
      chosen = index;
    }
  }
  ImGui::PopStyleVar();
  return chosen != before;
}

void menu(const Surface& surface, const std::string& name, const std::string& label,
          const std::function<void()>& items) {
  if (button(surface, label + " ▾###" + name)) ImGui::OpenPopup(name.c_str());
  if (!ImGui::IsPopupOpen(name.c_str())) return;
  ImGui::SetNextWindowSizeConstraints({ImGui::GetItemRectSize().x, 0}, {FLT_MAX, px(420)});
  if (ImGui::BeginPopup(name.c_str())) {
    items();
    ImGui::EndPopup();
  }
}

bool menu_item(const Surface& surface, const std::string& label, bool chosen) {
  const bool picked = ImGui::Selectable(label.c_str(), chosen);
  surface.mark_last_item(label);
  return picked;
}

bool command_item(const Surface& surface, const std::string& label, const CommandStyle& style) {
  ImGui::PushStyleColor(ImGuiCol_TextDisabled, im(surface.colours.muted));
  const bool picked = ImGui::MenuItem(label.c_str(), style.shortcut.c_str(), style.checked, style.enabled);
  ImGui::PopStyleColor();
  surface.mark_last_item(label.substr(0, label.find("##")));
  return picked;
}

void tip(const std::string& text) {
  if (ImGui::IsItemHovered(ImGuiHoveredFlags_AllowWhenDisabled)) show_tip(text);
}

void show_tip(const std::string& text) {
  if (text.empty() || !ImGui::BeginTooltip()) return;
  ImGui::PushTextWrapPos(px(460));
  ImGui::TextUnformatted(text.c_str());
  ImGui::PopTextWrapPos();
  ImGui::EndTooltip();
}

void caption(Colour colour, std::string_view text) {
  ImGui::AlignTextToFramePadding();
  ImGui::PushStyleColor(ImGuiCol_Text, im(colour));
  ImGui::TextUnformatted(text.data(), text.data() + text.size());
  ImGui::PopStyleColor();
}

void paragraph(Colour colour, std::string_view text) {
  ImGui::PushStyleColor(ImGuiCol_Text, im(colour));
  ImGui::PushTextWrapPos(0);
  ImGui::TextUnformatted(text.data(), text.data() + text.size());
  ImGui::PopTextWrapPos();
  ImGui::PopStyleColor();
}

float put_text(Point at, Colour colour, std::string_view text, float right) {
  if (text.empty() || at.x + px(12) > right) return at.x;
  const float end = std::min(at.x + width_of(text), right);
  ImGui::PushStyleColor(ImGuiCol_Text, im(colour));
  ImGui::RenderTextEllipsis(ImGui::GetWindowDrawList(), {std::round(at.x), std::round(at.y)},
                            {end + 1, at.y + ImGui::GetFontSize() + 2}, end + 1, text.data(),
                            text.data() + text.size(), nullptr);
  ImGui::PopStyleColor();
  return end;
}

void fill(const Rect& area, Colour colour, float radius) {
  ImGui::GetWindowDrawList()->AddRectFilled(im(area.min), im(area.max), im(colour), radius);
}

void notice(const Surface& surface, Colour colour, const std::string& heading,
            const std::vector<std::string>& paragraphs) {
  ImGui::PushStyleColor(ImGuiCol_ChildBg, im(colour.faded(0.12F)));
  ImGui::PushStyleVar(ImGuiStyleVar_ChildRounding, px(6));
  ImGui::BeginChild(heading.c_str(), {},
                    ImGuiChildFlags_AutoResizeY | ImGuiChildFlags_AlwaysUseWindowPadding);
  ImGui::PopStyleVar();
  ImGui::PopStyleColor();
  {
    const FontScope font(surface.theme.bold, kTextSize);
    paragraph(colour, heading);
  }
  for (int index = 0; index < length(paragraphs); ++index) {
    if (!paragraphs[index].empty())
      paragraph(index == 0 ? surface.colours.text : surface.colours.muted, paragraphs[index]);
  }
  ImGui::EndChild();
  surface.mark_last_item(heading);
}

void notice(const Surface& surface, const std::string& heading, const Error& error) {
  notice(surface, surface.colours.bad, heading, {error.what(), error.hint});
}

void padded(const std::function<void()>& contents, bool fill_height) {
  const ImGuiChildFlags sizing = fill_height ? ImGuiChildFlags_None : ImGuiChildFlags_AutoResizeY;
  ImGui::BeginChild(fill_height ? "body" : "bar", {}, sizing | ImGuiChildFlags_AlwaysUseWindowPadding);
  contents();
  ImGui::EndChild();
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() - ImGui::GetStyle().ItemSpacing.y);
  ImGui::Dummy({});
  ImGui::SetCursorPosY(ImGui::GetCursorPosY() - ImGui::GetStyle().ItemSpacing.y);
}

void scroll_to_row(int index, float height, bool gently) {
  const float top = float(index) * height;
  const float room = ImGui::GetWindowHeight();
  const float margin = std::min(height, room / 4);
  const float scroll = ImGui::GetScrollY();
  if (top - margin >= scroll && top + height + margin <= scroll + room) return;
  const bool near = gently && top > scroll - 2 * height && top < scroll + room + 2 * height;
  const float nearest = top - margin < scroll ? top - margin : top + height + margin - room;
  ImGui::SetScrollY(std::max(0.0F, near ? nearest : std::floor((top - room / 2.5F) / height) * height));
}

}  // namespace fusestep::window
