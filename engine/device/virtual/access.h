#pragma once

#include "engine/device/virtual/checks/checks.h"
#include "engine/device/virtual/lanes.h"

// Every load, store and atomic finds its bytes through `locate`, so this is the one place that checks
// accesses.
namespace fusestep::vgpu {

/// A memory instruction's address is its last row, after up to four values.
constexpr int kAddressRow = 5;

inline bool is_allowed(const Region& region, Space space, AccessKind kind) {
  if (kind != AccessKind::Load && (region.space == Space::Const || region.space == Space::Param))
    return false;
  return space == region.space || space == Space::Generic ||
         (space == Space::Param && region.space == Space::Local);
}

/// Where a region starts for lane 0, and how far apart the lanes' copies of it lie.
struct Storage {
  std::byte* start;
  U64 lane_stride;
};

inline Storage storage_of(Region& region, Warp& warp) {
  if (region.space == Space::Shared) return {warp.block->shared_memory.data() + region.storage_offset, 0};
  if (region.space != Space::Local) return {region.contents.data(), 0};
  return {warp.local_memory.data() + region.storage_offset,
          static_cast<U64>(warp.machine->program.variables.local_bytes)};
}

/// The slow path of `locate`: reports each faulty lane, and returns the others.
LaneMask locate_each_lane(const Instruction& instruction, Warp& warp, LaneMask mask, AccessKind kind,
                          const Addresses& addresses, Places& places);

/// For an access that is run in pieces, each of which needs less alignment than the whole.
void check_alignment(const Instruction& instruction, Warp& warp, LaneMask mask, AccessKind kind);

/// Makes what a request touches of a buffer that is filled on demand.
void make_pages(const Request& request);

[[gnu::always_inline]] inline void compute_addresses(const Instruction& instruction, Warp& warp,
                                                     Addresses& addresses) {
  const U64 offset = instruction.access.offset;
  if (instruction.access.space == Space::Shared) {
    const U32* bases = warp.values<U32>(instruction.rows[kAddressRow]);
    for (int lane = 0; lane < kWarpSize; ++lane)
      addresses[lane] = kSharedWindow + (bases[lane] + static_cast<U32>(offset));
  } else {
    const U64* bases = warp.values<U64>(instruction.rows[kAddressRow]);
    for (int lane = 0; lane < kWarpSize; ++lane) addresses[lane] = bases[lane] + offset;
  }
}

struct Located {
  LaneMask valid = 0;    ///< The lanes whose access is in bounds and aligned.
  S64 stride = kUneven;  ///< As in `Request`.
};

[[gnu::always_inline]] inline S64 stride_of(const Addresses& addresses) {
  const U64 stride = addresses[1] - addresses[0];
  U64 deviations = stride >> kSlotBits;
  for (int lane = 0; lane < kWarpSize; ++lane)
    deviations |= addresses[lane] - addresses[0] - U64{static_cast<U32>(stride)} * static_cast<U32>(lane);
  return deviations == 0 ? static_cast<S64>(stride) : kUneven;
}

/// Whether all lanes of `mask` lie within the region and are aligned.
[[gnu::always_inline]] inline bool all_fit(const Region& region, const Addresses& addresses, LaneMask mask,
                                           S64 stride, int bytes) {
  const U64 first_address = region.address;
  const U64 last_offset = region.bytes - bytes;
  // A sign bit tells that the offset is below 0 or past the last, and a low bit that it is misaligned.
  const auto faults_of = [&](int lane) {
    const U64 offset = addresses[lane] - first_address;
    return offset | ((last_offset - offset) & U64{1} << 63);
  };
  U64 faults = 0;
  if (stride != kUneven) {
    faults = faults_of(0) | faults_of(kWarpSize - 1) | stride;
  } else {
    for (int lane = 0; lane < kWarpSize; ++lane)
      faults |= faults_of(lane) & -U64{(mask & kLaneBit[lane]) != 0};
  }
  return (faults & (U64{1} << 63 | (bytes - 1))) == 0;
}

/// Fills `places` for the valid lanes of `mask`, and shows the access to the checks and the observer. It is
/// fast when all lanes stay within one region.
[[gnu::always_inline]] inline Located locate(const Instruction& instruction, Warp& warp, LaneMask mask,
                                             AccessKind kind, Places& places) {
  alignas(32) Addresses addresses;
  compute_addresses(instruction, warp, addresses);
  warp.work += 1 + std::popcount(mask) / 8;

  Machine& machine = *warp.machine;
  const int bytes = instruction.access.bytes();
  Region* region = find_region(machine.program.variables, machine.buffers, addresses[first_lane(mask)]);
  const S64 stride =
      mask == kAllLanes && region && region->space != Space::Local ? stride_of(addresses) : kUneven;
  if (!region || region->bytes < bytes || !is_allowed(*region, instruction.access.space, kind) ||
      !all_fit(*region, addresses, mask, stride, bytes)) {
    return {locate_each_lane(instruction, warp, mask, kind, addresses, places)};
  }

  // Lanes that may share an address are checked one by one.
  if (stride == kUneven || (stride == 0 && kind != AccessKind::Load)) warp.work += std::popcount(mask) / 2;

  const auto [start, lane_stride] = storage_of(*region, warp);
  auto lane_start = reinterpret_cast<std::uintptr_t>(start) - region->address;
  for (int lane = 0; lane < kWarpSize; ++lane, lane_start += lane_stride)
    places[lane] =
        reinterpret_cast<std::byte*>(lane_start + addresses[lane]);  // NOLINT(performance-no-int-to-ptr)
  if (stride == bytes && region->space == Space::Global) prefetch_after(places[0], bytes * kWarpSize);

  const Request request = {instruction, warp, kind, *region, mask, addresses, places, stride};
  if (!region->contents.is_whole()) make_pages(request);
  if (machine.checks) machine.checks->on_request(request);
  if (machine.observer) machine.observer->on_access(instruction, warp, mask, kind, addresses, places);
  return {mask, stride};
}

}  // namespace fusestep::vgpu
