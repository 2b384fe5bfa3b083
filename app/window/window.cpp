#include "app/window/window.h"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "app/window/display.h"
#include "app/window/shell.h"
#include "engine/data/files.h"
#include "window_sample.h"

namespace fusestep {
namespace {

using namespace window;

constexpr WindowSize kSmallest = {320, 240};
constexpr int kLongestSide = 8192;

/// How often the window looks at the progress of a job.
constexpr double kProgressSeconds = 0.1;
constexpr double kPlaybackSeconds = 0.03;

std::optional<WindowSize> parse_size(const std::string& text) {
  if (text.empty()) return std::nullopt;
  WindowSize size;
  const char* const end = text.data() + text.size();
  const char* rest = std::from_chars(text.data(), end, size.width).ptr;
  const bool well_formed =
      rest != end && *rest == 'x' && std::from_chars(rest + 1, end, size.height).ptr == end;
  if (!well_formed || size.width < kSmallest.width || size.height < kSmallest.height ||
      std::max(size.width, size.height) > kLongestSide) {
    throw bad_input(fmt::format("'{}' is no size for the window", text), {},
                    fmt::format("give WIDTHxHEIGHT, from {0}x{1} to {2}x{2}", kSmallest.width,
                                kSmallest.height, kLongestSide));
  }
  return size;
}

Document open_document(const WindowOptions& options) {
  if (!options.file.empty()) return open_file(options.file, {}, DeviceChoice::Auto, options.overrides);
  const auto& [name, text] = kEmbeddedFiles[0];
  return open_text(std::string(text), std::string(name), {}, DeviceChoice::Auto, options.overrides);
}

void start_work(Session& session, Panel view) {
  if (session.compilation().error) return;
  if (!session.document->saved_run.empty()) {
    session.runner.load_saved(session.jobs, session.document);
  } else if (view == Panel::Tensors) {
    session.runner.start(session.jobs, session.document);
  }
}

/// Sleeps unless a frame is due, so that a window in which nothing moves costs nothing.
void wait_for_news(Display& display, Shell& shell) {
  const bool working = shell.session.jobs.running > 0;
  std::optional<double> limit;
  if (working || !shell.settled()) limit = working ? kProgressSeconds : 0;
  if (shell.session.playback && !shell.workspace.moving) limit = kPlaybackSeconds;
  if (display.wait(limit)) shell.quiet_frames = 0;
  if (const auto path = display.take_dropped()) {
    drop_file(shell.session, *path);
    bring_forward(shell.workspace, Panel::Inputs);
    shell.quiet_frames = 0;
  }
}

}  // namespace

int run_window(const WindowOptions& options) {
  const Panel view = options.view.empty() ? Panel::Dataflow : view_named(options.view);
  const std::optional<WindowSize> size = parse_size(options.size);
  const bool screenshot = !options.screenshot.empty();
  if (screenshot && std::filesystem::path(options.screenshot).extension() != ".png") {
    throw bad_input(
        fmt::format("a screenshot is a PNG file, but '{}' does not end in .png", options.screenshot));
  }
  Document document = open_document(options);
  if (options.step) viz::check_step(document.compilation, *options.step);
  const bool can_select = !options.select.empty() && document.compilation.script;
  const viz::TensorRef selected =
      can_select ? viz::look_up_tensor(document.compilation, options.select) : viz::TensorRef{};

  Display display(std::filesystem::path(document.path).filename().string() + " - fusestep", size, screenshot);
  const Theme theme = install_theme(viz::dark_palette(), display.scale());
  Shell shell(std::move(document), view);
  shell.session.jobs.wake = Display::wake;
  if (options.step) go_to_step(shell.session, *options.step);
  if (selected.valid()) select(shell.session, selected);
  start_work(shell.session, view);

  const auto contents = [&] { draw_shell(shell, theme); };
  while (!display.closed()) {
    display.draw(contents);
    if (screenshot && shell.settled()) break;
    wait_for_news(display, shell);
  }
  if (screenshot) write_file(options.screenshot, display.capture(contents));
  return 0;
}

}  // namespace fusestep
