#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "app/window/context.h"

// Small widgets in the window's style. Each leaves a landmark under its label.

namespace fusestep::window {

/// Stays on the current line if something this wide still fits there.
void continue_line(float width);

float button_width(const std::string& label);
float width_of(std::string_view text);

struct ButtonStyle {
  std::string tip;
  bool enabled = true;
  Colour tint;  ///< Makes it stand out, as the chosen one of several or as the main action.
};

bool button(const Surface& surface, const std::string& label, const ButtonStyle& style = {});

/// A button that follows the previous item on its line if there is room.
bool next_button(const Surface& surface, const std::string& label, const ButtonStyle& style = {});

/// Buttons of which the one at `chosen` is lit. Returns whether that changed.
bool choice(const Surface& surface, const std::vector<std::string>& labels, int& chosen);

/// A button that opens a menu, whose `items` are drawn while it is open. `name` stays as the label changes.
void menu(const Surface& surface, const std::string& name, const std::string& label,
          const std::function<void()>& items);
bool menu_item(const Surface& surface, const std::string& label, bool chosen = false);

struct CommandStyle {
  std::string shortcut;  ///< Only shown; whoever owns the command handles its key.
  bool enabled = true;
  bool checked = false;
};

/// An item of the menu bar's menus.
bool command_item(const Surface& surface, const std::string& label, const CommandStyle& style = {});

/// A tooltip for the last item, or one that shows now.
void tip(const std::string& text);
void show_tip(const std::string& text);

/// One line that is as high as a button.
void caption(Colour colour, std::string_view text);
void paragraph(Colour colour, std::string_view text);

/// Draws one line without taking up room, and returns where it ends. It is cut with an ellipsis at `right`.
float put_text(Point at, Colour colour, std::string_view text, float right = 1e9F);

void fill(const Rect& area, Colour colour, float radius = 0);

/// A tinted box with a bold heading and some paragraphs.
void notice(const Surface& surface, Colour colour, const std::string& heading,
            const std::vector<std::string>& paragraphs);
void notice(const Surface& surface, const std::string& heading, const Error& error);

/// Pads what `contents` draws, in a panel that otherwise draws up to its edges. `fill_height` takes all the
/// room.
void padded(const std::function<void()>& contents, bool fill_height = false);

/// Scrolls the current window, whose rows are `height` high, until row `index` is in sight. It goes
/// near the middle, unless `gently` and it is just past an edge, as when walking through a list.
void scroll_to_row(int index, float height, bool gently = false);

}  // namespace fusestep::window
