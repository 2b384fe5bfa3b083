#include "engine/pipeline/compile_segments.h"

#include <fmt/format.h>

#include <atomic>
#include <future>

#include "engine/codegen/codegen.h"
#include "engine/lower/lower.h"
#include "engine/pipeline/size_limits.h"
#include "engine/schedule/scheduler.h"
#include "engine/segment/extract.h"
#include "engine/support/containers.h"
#include "engine/support/process.h"

namespace fusestep {
namespace {

/// A smaller fusion is done before other threads would gain anything.
constexpr int kFewestOpsForThreads = 100;
constexpr int kMostCompilingThreads = 8;

/// Schedules and lowers one segment. It only reads the compilation.
struct SegmentCompiler {
  const Compilation& compilation;
  int index;
  const SegmentOverrides& request;
  GuardedSizes& sizes;
  Trace& trace;
  Stage& stage;
  std::function<void()> before_lowering = [] {};

  void compile_into(CompiledSegment& compiled) const {
    stage = Stage::Schedule;
    trace.enter_segment(index);
    compiled.schedule = Schedule(extract(compilation.segmentation->graph, segment()));
    if (request.manual_schedule) {
      request.manual_schedule({compiled.schedule, trace});
      return lower_into(compiled);
    }
    try {
      compiled.parameters = apply_scheduler({compiled.schedule, trace}, *find_scheduler(segment().scheduler),
                                            sizes, compilation.options.target(), request.parameters);
      if (segment().has_kernel()) lower_into(compiled);
    } catch (const Error& error) {
      if (error.kind != ErrorKind::BadInput) throw;
      if (!request.parameters.empty() || request.index_bits == 32) {
        throw bad_input(fmt::format("segment {} cannot take these parameters: {}", index, error.what()), {},
                        error.hint);
      }
      throw blame_automatic_schedule(error, compiled.schedule.graph(), compilation.bindings);
    }
  }

  void lower_into(CompiledSegment& compiled) const {
    stage = Stage::Lower;
    before_lowering();
    auto kernel = std::make_shared<const Kernel>(
        lower(compiled.schedule, fmt::format("{}_{}", segment().scheduler, index), sizes, trace,
              compilation.options.target().shared_bytes_per_block, request.index_bits == 64));
    if (request.index_bits == 32 && kernel->index_type != DataType::Int32)
      throw bad_input(fmt::format("{} cannot be 32: some index needs 64 bits", kIndexBits));
    compiled.launch = kernel->launch;
    compiled.cuda = generate_cuda(*kernel);
    compiled.kernel = std::move(kernel);
  }

  [[nodiscard]] const Segment& segment() const { return compilation.segmentation->segments[index]; }
};

/// A segment that another thread compiled, with a trace and guards of its own.
struct CompiledApart {
  GuardedSizes sizes;
  CompiledSegment segment;
  Trace trace;
  Stage stage = Stage::Schedule;
  std::exception_ptr failure;
};

/// Threads that compile segments from the last one backwards, until they meet the caller, who goes forwards.
/// The first is always the caller's.
class BackwardWorkers {
 public:
  BackwardWorkers(const Compilation& compilation, const std::vector<SegmentOverrides>& requests, int threads)
      : compilation_(compilation),
        requests_(requests),
        unclaimed_(length(requests) - 1),
        last_claimed_(length(requests)),
        results_(requests.size()),
        passes_stop_on_(compilation.trace.stop(), [this] { stop_.request_stop(); }) {
    // If the system refuses a thread, its work is deferred, and the others leave nothing of it.
    for (int thread = 0; thread < threads; ++thread) threads_.push_back(std::async([this] { work(); }));
  }
  ~BackwardWorkers() { stop_.request_stop(); }
  BackwardWorkers(const BackwardWorkers&) = delete;
  BackwardWorkers& operator=(const BackwardWorkers&) = delete;

  /// Whether a segment was left, which is then no one else's.
  bool claim() { return unclaimed_-- > 0; }

  /// How many these threads have finished.
  [[nodiscard]] int finished() const { return finished_; }

  /// Waits for a segment that the caller could not claim.
  CompiledApart take(int index) { return results_[index].get_future().get(); }

 private:
  void work() {
    while (claim()) {
      const int index = --last_claimed_;
      CompiledApart apart{GuardedSizes(compilation_.bindings)};
      apart.trace.stop_on(stop_.get_token());
      try {
        throw_if_stopped(apart.trace.stop());
        SegmentCompiler{compilation_, index, requests_[index], apart.sizes, apart.trace, apart.stage}
            .compile_into(apart.segment);
      } catch (...) {
        apart.failure = std::current_exception();
      }
      ++finished_;
      results_[index].set_value(std::move(apart));
    }
  }

  const Compilation& compilation_;
  const std::vector<SegmentOverrides>& requests_;
  std::atomic<int> unclaimed_;
  std::atomic<int> last_claimed_;
  std::atomic<int> finished_ = 0;
  std::vector<std::promise<CompiledApart>> results_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> passes_stop_on_;
  std::vector<std::future<void>> threads_;  // Last, so that they end before the rest goes.
};

}  // namespace

void compile_segments(Compilation& compilation, const std::vector<SegmentOverrides>& requests,
                      GuardedSizes& sizes, Stage& stage, const Monitor& monitor) {
  const int count = length(requests);
  const bool is_large = compilation.segmentation->graph.tensors.size() >= kFewestOpsForThreads;
  BackwardWorkers others(compilation, requests,
                         is_large ? std::min({usable_cores(), kMostCompilingThreads, count}) - 1 : 0);
  const auto report = [&](std::string_view activity, double own) {
    monitor.report(activity, (own + others.finished()) / count);
  };
  compilation.segments.reserve(count);
  int index = 0;
  for (; index < count && (index == 0 || others.claim()); ++index) {
    report("scheduling", index);
    SegmentCompiler{compilation,
                    index,
                    requests[index],
                    sizes,
                    compilation.trace,
                    stage,
                    [&] { report("lowering", index + 0.5); }}
        .compile_into(compilation.segments.emplace_back());
  }
  for (; index < count; ++index) {
    CompiledApart apart = others.take(index);
    stage = apart.stage;
    compilation.segments.push_back(std::move(apart.segment));
    compilation.trace.append(std::move(apart.trace));
    sizes.append(apart.sizes);
    if (apart.failure) std::rethrow_exception(apart.failure);
  }
}

}  // namespace fusestep
