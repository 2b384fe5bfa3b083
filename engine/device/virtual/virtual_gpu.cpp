#include "engine/device/virtual/virtual_gpu.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "engine/device/launch_checks.h"
#include "engine/device/virtual/machine.h"
#include "engine/support/containers.h"

namespace fusestep {
namespace {

using vgpu::Region;

constexpr std::int64_t kSharedBytesPerBlock = 227 * 1024;

std::int64_t host_memory_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

class VirtualGpu final : public Device {
 public:
  explicit VirtualGpu(const VirtualGpuOptions& options) : options_(options) {}

  [[nodiscard]] std::string name() const override { return "virtual"; }
  [[nodiscard]] std::string description() const override { return "virtual GPU (sm_90)"; }
  [[nodiscard]] int architecture() const override { return 90; }

  BufferId allocate(const std::string& name, std::int64_t bytes, int element_bytes) override {
    ensure(bytes >= 0, "a buffer's size is not negative");
    const std::uint64_t slot = vgpu::kFirstBufferSlot + buffers_.size();
    ensure(slot < vgpu::kSlotCount, "there are addresses left for buffers");
    Region buffer = {name, vgpu::Space::Global, vgpu::middle_of_slot(slot), bytes, element_bytes};
    try {
      // The host would promise more than it has, and kill the process once the poison is written.
      if (bytes > host_memory_bytes() - allocated_bytes_) throw std::bad_alloc();
      buffer.contents.assign(bytes, vgpu::kPoison);
    } catch (const std::bad_alloc&) {
      throw bad_input(fmt::format("{} needs {} bytes, more memory than this machine has left", name, bytes));
    }
    allocated_bytes_ += bytes;
    buffers_.push_back(std::move(buffer));
    return {length(buffers_) - 1};
  }

  /// The slot is never used again, so a stale pointer is out of bounds.
  void release(BufferId id) override {
    Region& buffer = find(id);
    allocated_bytes_ -= std::exchange(buffer.bytes, 0);
    buffer.contents = std::vector<std::byte>();
  }

  void write(BufferId id, std::span<const std::byte> bytes) override {
    ensure(std::ssize(bytes) <= find(id).bytes, "a write fits its buffer");
    std::ranges::copy(bytes, find(id).contents.begin());
  }

  void read(BufferId id, std::span<std::byte> bytes) override {
    ensure(std::ssize(bytes) <= find(id).bytes, "a read fits its buffer");
    std::copy_n(find(id).contents.begin(), bytes.size(), bytes.begin());
  }

  LaunchResult launch(const Launch& launch) override {
    check_dimensions(launch);
    check_shared_memory(launch, 0, kSharedBytesPerBlock);
    const vgpu::Module module = vgpu::parse_ptx(launch.ptx);
    const vgpu::Function& kernel = vgpu::find_kernel(module, launch.kernel_name);
    check_arguments(launch, vgpu::parameter_sizes(kernel));
    check_launch_bounds(launch, kernel);

    vgpu::Program program = vgpu::load_program(module, kernel, launch, argument_bytes(launch));
    check_shared_memory(launch, program.variables.shared_bytes - launch.dynamic_shared_bytes,
                        kSharedBytesPerBlock);
    vgpu::Machine machine = {launch, program, buffers_};
    vgpu::run_grid(machine, options_.work_limit);
    return {std::move(machine.findings)};
  }

 private:
  Region& find(BufferId id) {
    ensure(id.valid() && id.index < length(buffers_), "the buffer was allocated on this device");
    return buffers_[id.index];
  }

  static void check_launch_bounds(const Launch& launch, const vgpu::Function& kernel) {
    const int threads = launch.block[0] * launch.block[1] * launch.block[2];
    if (threads <= kernel.most_threads.value_or(threads)) return;
    throw bad_input(fmt::format("a block has {} threads, but the launch bounds of kernel {} allow {}",
                                threads, kernel.name, *kernel.most_threads));
  }

  std::vector<std::vector<std::byte>> argument_bytes(const Launch& launch) {
    std::vector<std::vector<std::byte>> arguments;
    for (const LaunchArgument& argument : launch.arguments) {
      if (const auto* pointer = std::get_if<BufferAddress>(&argument)) {
        const std::uint64_t address = find(pointer->buffer).address + pointer->byte_offset;
        std::memcpy(arguments.emplace_back(sizeof(address)).data(), &address, sizeof(address));
      } else {
        arguments.push_back(std::get<std::vector<std::byte>>(argument));
      }
    }
    return arguments;
  }

  VirtualGpuOptions options_;
  std::vector<Region> buffers_;
  std::int64_t allocated_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Device> open_virtual_gpu(const VirtualGpuOptions& options) {
  return std::make_unique<VirtualGpu>(options);
}

std::unique_ptr<Device> open_virtual_gpu() { return open_virtual_gpu({}); }

}  // namespace fusestep
