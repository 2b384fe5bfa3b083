#include "engine/device/virtual/access.h"

#include <fmt/format.h>

namespace fusestep::vgpu {
namespace {

/// One lane's access, for describing what is wrong with it.
struct Attempt {
  const MemoryAccess& access;
  AccessKind kind;
  U64 address;
  const Region* region;

  [[nodiscard]] S64 offset() const { return static_cast<S64>(address - region->address); }

  /// "load of 4 bytes at T0[1024]"
  [[nodiscard]] std::string describe() const {
    if (!region) return fmt::format("{} at address {:#x}", describe_access(kind, access), address);
    return fmt::format("{} at {}", describe_access(kind, access), location().text());
  }

  [[nodiscard]] Location location() const { return {*region, address, access}; }

  [[nodiscard]] bool is_in_bounds() const {
    return region && is_allowed(*region, access.space, kind) && offset() >= 0 &&
           offset() <= region->bytes - access.bytes();
  }

  [[nodiscard]] std::string why_out_of_bounds() const {
    if (!region) return describe() + ", which is in no buffer";
    if (!is_allowed(*region, access.space, AccessKind::Load))
      return describe() + ", which is in another memory space";
    if (!is_allowed(*region, access.space, kind)) return describe() + ", which is read-only";
    return fmt::format("{}, but {} has {} elements", describe(), region->name, location().element_count());
  }
};

void report_misaligned(const Attempt& attempt, const Instruction& instruction, Warp& warp, int lane) {
  attempt.location().attach_to(warp.machine->report("misaligned", instruction, warp, lane, [&] {
    return fmt::format("{}, which is not aligned to {} bytes", attempt.describe(), attempt.access.bytes());
  }));
}

/// Shows the checks the lanes of one region after those of another.
void check_by_region(const Instruction& instruction, Warp& warp, LaneMask valid, AccessKind kind,
                     const Addresses& addresses, const Places& places) {
  Machine& machine = *warp.machine;
  const auto region_of = [&](int lane) {
    return find_region(machine.program.variables, machine.buffers, addresses[lane]);
  };
  for (LaneMask left = valid; left != 0;) {
    Region* region = region_of(first_lane(left));
    LaneMask lanes = 0;
    for (const int lane : LanesOf{left}) lanes |= region_of(lane) == region ? kLaneBit[lane] : 0;
    machine.checks->on_request({instruction, warp, kind, *region, lanes, addresses, places});
    left &= ~lanes;
  }
}

}  // namespace

void check_alignment(const Instruction& instruction, Warp& warp, LaneMask mask, AccessKind kind) {
  Addresses addresses;
  compute_addresses(instruction, warp, addresses);
  for (const int lane : LanesOf{mask}) {
    const Region* region =
        find_region(warp.machine->program.variables, warp.machine->buffers, addresses[lane]);
    if (region && addresses[lane] % instruction.access.bytes() != 0)
      report_misaligned({instruction.access, kind, addresses[lane], region}, instruction, warp, lane);
  }
}

[[gnu::noinline]] void make_pages(const Request& request) {
  Contents& contents = request.region.contents;
  const LaneMask ends = kLaneBit.front() | kLaneBit.back();
  for (const int lane : LanesOf{request.is_contiguous() ? ends : request.lanes}) {
    if (!contents.is_made(request.offset(lane))) contents.touch(static_cast<S64>(request.offset(lane)), 1);
  }
}

[[gnu::noinline]] LaneMask locate_each_lane(const Instruction& instruction, Warp& warp, LaneMask mask,
                                            AccessKind kind, const Addresses& addresses, Places& places) {
  Machine& machine = *warp.machine;
  const int bytes = instruction.access.bytes();
  LaneMask valid = 0;
  for (const int lane : LanesOf{mask}) {
    Region* region = find_region(machine.program.variables, machine.buffers, addresses[lane]);
    const Attempt attempt = {instruction.access, kind, addresses[lane], region};
    if (!attempt.is_in_bounds()) {
      Finding* finding = machine.report("out-of-bounds", instruction, warp, lane,
                                        [&] { return attempt.why_out_of_bounds(); });
      if (region) attempt.location().attach_to(finding);
    } else if (addresses[lane] % bytes != 0) {
      report_misaligned(attempt, instruction, warp, lane);
    } else {
      region->contents.touch(attempt.offset(), bytes);
      const auto [start, lane_stride] = storage_of(*region, warp);
      places[lane] = start + lane * lane_stride + attempt.offset();
      valid |= kLaneBit[lane];
    }
  }
  warp.work += 3 * std::popcount(mask);
  if (machine.checks) check_by_region(instruction, warp, valid, kind, addresses, places);
  if (machine.observer) machine.observer->on_access(instruction, warp, valid, kind, addresses, places);
  return valid;
}

}  // namespace fusestep::vgpu
