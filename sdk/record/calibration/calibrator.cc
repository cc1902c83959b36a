#include "sdk/record/calibration/calibrator.h"

#include <algorithm>
#include <array>

#include "sdk/record/calibration/drills.h"
#include "sdk/record/call.h"
#include "sdk/record/meter.h"
#include "sdk/record/tree.h"

namespace perfscope::record {
namespace {

constexpr unsigned kFastRounds = 24;
constexpr unsigned kSlowRounds = 2;
constexpr unsigned kTrials = 5;

std::uint64_t at_least_zero(std::int64_t value) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(value, 0));
}

// What a drill cost, beyond what the library owned up to. Counts have kCountBits of fraction, and
// times kTimeBits.
struct Residue {
  enum : unsigned {
    kTime,
    kGrossTime,   // With nothing taken off.
    kInsideTime,  // What the drill's calls were booked with.
    kCounts,      // One for each perf slot.
  };
  std::int64_t& count(unsigned slot) { return values[kCounts + slot]; }
  std::int64_t count(unsigned slot) const { return values[kCounts + slot]; }

  std::array<std::int64_t, kCounts + kernel::kMaxSlots> values;
};

// Measures costs into a scratch state.
class Calibrator {
 public:
  explicit Calibrator(const Scratch& scratch)
      : scratch_(scratch),
        thread_(scratch.thread()),
        plan_(thread_.plan()),
        drills_(*tables.drills) {
    // Not on the stack, which may be a signal handler's small one.
    if (thread_.trials != nullptr) return;
    const std::size_t slots = plan_.perf_slot_count;
    thread_.drill_readings = thread_.arena.make_array<std::int64_t>(2 * slots);
    if (thread_.drill_readings != nullptr) {
      thread_.trials = thread_.arena.make_array<std::int64_t>(kTrials * (Residue::kCounts + slots));
    }
  }

  bool has_memory() const { return thread_.trials != nullptr; }

  // Whether scopes have been switched on throughout, so that the drills were real.
  bool is_sound() const { return is_sound_; }

  void measure_count() {
    solve(Step::kInsideCount, [&](Residue& residue) {
      const Meter meter([](void*) {}, nullptr);
      for (unsigned slot = 0; slot < plan_.perf_slot_count; ++slot) {
        residue.count(slot) = meter.slot(slot) * (1 << kCountBits);
      }
    });
  }

  void measure_scopes() {
    measure_routes();
    thread_.begin_slow = begin_any_call;
    thread_.end_slow = end_any_call;
    measure_edges();
    thread_.choose_paths();
    if (thread_.has_rdpmc_only_paths()) measure_rdpmc_only_paths();
    thread_.costs.price.untimed = thread_.costs.of(Route::kUntimed).time;
    if (!thread_.counters.has_groups()) return;
    solve(Step::kOther, bodies(drills_.first, thread_.has_rdpmc_only_paths(), 1));
    solve(Step::kReadTask, bodies(drills_.task, true, 1));
    solve_inside(Step::kInsideTask, drills_.task, scratch_.task(), [] {});
  }

  // One quick look. With no budget, the usual call is one that is read.
  CallPrice take_price(bool is_read) {
    reads_counters_ = false;
    scratch_.set_reading(is_read);
    const auto look = [&](unsigned rounds) {
      drills_.plain.twice(kSlowRounds);  // Warms the caches.
      Residue residue{};
      one_body(residue, drills_.plain, rounds);
      return price_of(residue);
    };
    CallPrice price = look(!is_read || thread_.has_rdpmc_only_paths() ? kFastRounds : kSlowRounds);
    if (is_read) return price;

    Shared<std::uint64_t> cell;
    Timing timing;
    timing.held_cell = &cell;
    timing.countdown = UINT32_MAX;
    scratch_.plain().hot.timing = &timing;
    price.untimed = std::min(look(kFastRounds).total, price.total);
    scratch_.plain().hot.timing = nullptr;
    return price;
  }

  void take_known_laps(KnownLaps& known) {
    scratch_.set_reading(false);
    thread_.trial.take_laps(Trial::kFencedCalls);
    drills_.scopes_among_waits(Trial::kFencedCalls);
    known.laps = thread_.trial.result().laps;
    const auto ticks_of = [&](unsigned waits) {
      const std::uint64_t start = fenced_ticks();
      drills_.waits(waits);
      return static_cast<double>(fenced_ticks() - start);
    };
    ticks_of(1);  // Warms the caches.
    known.wait_ticks = (ticks_of(1 + kLaps) - ticks_of(1)) / kLaps;
    is_sound_ = scopes_are_on();
  }

 private:
  // A trial of one of the drill's bodies.
  struct Bodies {
    void operator()(Residue& residue) const {
      calibrator.scratch_.set_reading(is_read);
      calibrator.one_body(residue, drill, rounds);
    }
    Calibrator& calibrator;
    Drill drill;
    bool is_read;
    unsigned rounds;
  };
  Bodies bodies(const Drill& drill, bool is_read, unsigned rounds) {
    return {*this, drill, is_read, rounds};
  }

  static CallPrice price_of(const Residue& residue) {
    const std::uint64_t total = at_least_zero(residue.values[Residue::kTime]);
    return {total, std::min(total, at_least_zero(residue.values[Residue::kInsideTime]))};
  }

  // Adds `sign` times one run's residue.
  [[gnu::noinline]] void run(Residue& residue, std::int64_t sign, void (*drill)(unsigned),
                             unsigned rounds) {
    const unsigned slots = reads_counters_ ? plan_.perf_slot_count : 0;
    std::int64_t* before = thread_.drill_readings;
    std::int64_t* after = before + plan_.perf_slot_count;
    const auto add_owned = [&](std::int64_t times) {
      const auto add = [&](unsigned index, std::uint64_t amount) {  // Modulo 2^64.
        residue.values[index] =
            static_cast<std::int64_t>(static_cast<std::uint64_t>(residue.values[index]) +
                                      static_cast<std::uint64_t>(times) * amount);
      };
      add(Residue::kTime, scratch_.own_time());
      add(Residue::kInsideTime,
          0 - base::Clock::to_ticks(scratch_.plain().published.total_ns.get() << kTimeBits));
      for (unsigned slot = 0; slot < slots; ++slot) {
        add(Residue::kCounts + slot, thread_.own_count(slot));
      }
    };
    add_owned(sign);
    is_sound_ =
        is_sound_ && scopes_are_on() && (slots == 0 || thread_.counters.read_before(before));
    const std::uint64_t start = thread_.now();
    drill(rounds);
    const auto time = static_cast<std::int64_t>((thread_.now() - start) << kTimeBits);
    is_sound_ = (slots == 0 || thread_.counters.read_after(after)) && is_sound_ && scopes_are_on();
    add_owned(-sign);
    residue.values[Residue::kTime] += sign * time;
    residue.values[Residue::kGrossTime] += sign * time;
    for (unsigned slot = 0; slot < slots; ++slot) {
      residue.count(slot) += sign * (after[slot] - before[slot]) * (1 << kCountBits);
    }
  }

  void one_body(Residue& residue, const Drill& drill, unsigned rounds) {
    run(residue, 1, drill.twice, rounds);
    run(residue, -1, drill.once, rounds);
    for (unsigned i = 0; i < Residue::kCounts + plan_.perf_slot_count; ++i) {
      residue.values[i] /= rounds;
    }
  }

  // Each value's median, which leaves out the cold first trial and any that was interrupted.
  template <typename Trial>
  Residue median(Trial trial) {
    const unsigned size = Residue::kCounts + plan_.perf_slot_count;
    Residue residue{};
    for (unsigned t = 0; t < kTrials; ++t) {
      residue = {};
      trial(residue);
      for (unsigned i = 0; i < size; ++i) thread_.trials[i * kTrials + t] = residue.values[i];
    }
    for (unsigned i = 0; i < size; ++i) {
      std::int64_t* trials = thread_.trials + std::size_t{i} * kTrials;
      std::sort(trials, trials + kTrials);
      residue.values[i] = trials[kTrials / 2];
    }
    return residue;
  }

  // Calls `visit` with each slot that holds a count, and that slot's costs.
  template <typename Visit>
  void for_counts(Visit visit) {
    for (unsigned g = 0; g < plan_.group_count; ++g) {
      const kernel::PlannedGroup& group = plan_.groups[g];
      for (unsigned slot = group.first_slot; slot < group.lost_slot(); ++slot) {
        visit(slot, thread_.slots[slot].costs);
      }
    }
  }

  template <typename Trial>
  Residue solve(Step step, Trial trial) {
    Residue residue = median(trial);
    for_counts([&](unsigned slot, CountCosts& costs) {
      costs.steps[static_cast<std::size_t>(step)] +=
          static_cast<std::uint64_t>(residue.count(slot));
    });
    return residue;
  }

  // A route that is taken `times` times in a body, with `scopes` plain scopes.
  void set_route(Route route, const Residue& residue, std::int64_t scopes, std::int64_t times = 1) {
    RouteCost& cost = thread_.costs.routes[static_cast<std::size_t>(route)];
    const auto plain_time = static_cast<std::int64_t>(thread_.costs.price.total);
    cost.time = at_least_zero((residue.values[Residue::kTime] - scopes * plain_time) / times);
    if (plan_.hardware_group_count == 0) return;
    const auto per_toll =
        static_cast<std::int64_t>(thread_.slots[reference_slot(plan_)].costs.per_toll) * times;
    if (per_toll > 0) {
      cost.toll = at_least_zero((residue.count(reference_slot(plan_)) + per_toll / 2) / per_toll);
    }
  }

  // By the paths that take no edge.
  Residue usual(const Drill& drill) {
    return median(bodies(drill, thread_.has_rdpmc_only_paths(), kFastRounds));
  }

  // These steps are not inlined, so that only one has its residues on the stack at a time.
  [[gnu::noinline]] void measure_routes() {
    Residue plain = usual(drills_.plain);
    thread_.costs.price = price_of(plain);
    for_counts([&](unsigned slot, CountCosts& costs) {
      costs.per_toll = (at_least_zero(plain.count(slot)) + kScopeToll / 2) / kScopeToll;
    });
    set_route(Route::kCollision, usual(drills_.colliding), 1);
    set_route(Route::kMuted, usual(drills_.muted), 0);
    set_route(Route::kWork, usual(drills_.work), 0);
    measure_hot_routes();
    thread_.trial.take_laps(UINT32_MAX);
    set_route(Route::kDetour, usual(drills_.plain), 1, 2);
    thread_.trial.give_up();
    if (make_ring(thread_, RecentCalls::kMediumNs)) {
      thread_.recent.set_medium_ns(0);
      set_route(Route::kMediumCall, usual(drills_.plain), 1);
      thread_.recent.set_medium_ns(RecentCalls::kMediumNs);
    }
    set_route(Route::kCount, usual(drills_.count), 0);
    set_route(Route::kTag, usual(drills_.tag), 0);
    set_route(Route::kSpan, usual(drills_.span), 0, 2);
    // With those paths every task is read, and so takes edges.
    if (!thread_.has_rdpmc_only_paths()) set_route(Route::kTask, usual(drills_.task), 1);
    measure_name_routes();
  }

  [[gnu::noinline]] void measure_name_routes() {
    const auto words = [](NameSize size) {
      return static_cast<std::int64_t>(Digest::middle_words(drill_name(size)));
    };
    set_route(Route::kNamed, usual(drills_.short_name), 1);
    if (words(NameSize::kLong) == 0) return;
    set_route(Route::kLongName, usual(drills_.long_name), 1);
    if (const std::int64_t more = words(NameSize::kLonger) - 1; more > 0) {
      set_route(Route::kNameWord, usual(drills_.longer_name), 1, more);
    }
  }

  // One plain call after `provoke` has sent it another way, less one after `calm`.
  template <typename Provoke, typename Calm>
  auto provoked(bool is_read, Provoke provoke, Calm calm) {
    return [this, is_read, provoke, calm](Residue& residue) {
      scratch_.set_reading(is_read);
      provoke();
      run(residue, 1, drills_.plain.once, 1);
      scratch_.set_reading(is_read);
      calm();
      run(residue, -1, drills_.plain.once, 1);
    };
  }
  template <typename Provoke>
  auto provoked(bool is_read, Provoke provoke) {
    return provoked(is_read, provoke, [] {});
  }

  // Each way has its own price. A mean would be wrong in every call around them that is read.
  [[gnu::noinline]] void measure_hot_routes() {
    Shared<std::uint64_t> cell;
    Timing timing;
    timing.held_cell = &cell;
    Node& node = scratch_.plain();
    const auto plain = [&] { node.hot.timing = nullptr; };
    const auto untimed = [&] {
      node.hot.timing = &timing;
      timing.countdown = UINT32_MAX;
    };
    const auto choose = [&] {
      node.hot.timing = &timing;
      timing.countdown = 1;
      timing.chosen = {};
    };
    const auto look_after = [&](unsigned earlier_looks) {
      return [&, earlier_looks] {
        choose();
        timing.chosen = {node.calls(), 0, node.published.total_ns.get(), 0};
        timing.pace = {};
        for (unsigned i = 0; i < earlier_looks; ++i) {
          timing.pace.gap_after({Pace::kExactCalls, 0, 0, Pace::kMostWeight});
        }
      };
    };
    const auto measure = [&](Route route, auto provoke, auto calm) {
      set_route(route, median(provoked(false, provoke, calm)), 0);
    };

    untimed();
    set_route(Route::kUntimed, median(bodies(drills_.plain, false, kFastRounds)), 0);
    measure(Route::kChoose, choose, plain);
    measure(Route::kPlan, look_after(Pace::kGapsInPlan - 1), look_after(0));
    measure(Route::kGap, look_after(Pace::kGapsInPlan), untimed);
    choose();
    timing.pace.stay_exact(UINT64_MAX, 0);
    set_route(Route::kLook, usual(drills_.plain), 1);
    plain();
  }

  // What an empty call that is read gets booked with.
  template <typename Provoke>
  [[gnu::noinline]] void solve_inside(Step step, const Drill& drill, const Node& node,
                                      Provoke provoke) {
    if (!thread_.counters.has_groups()) return;
    solve(step, [&](Residue& residue) {
      scratch_.set_reading(true);
      provoke();
      const auto add_totals = [&](std::int64_t sign) {
        for (unsigned slot = 0; slot < plan_.perf_slot_count; ++slot) {
          residue.count(slot) += sign * node.tallies()[slot].total.get() * (1 << kCountBits);
        }
      };
      add_totals(-1);
      drill.once(1);
      add_totals(1);
    });
  }

  [[gnu::noinline]] void measure_edges() {
    const auto slow_end = provoked(false, [this] { scratch_.plain().requests.limit.set(0); });
    Costs& costs = thread_.costs;
    costs.edge_time = at_least_zero(solve(Step::kEnd, slow_end).values[Residue::kTime]);
    if (!thread_.counters.needs_reading()) return;
    const Residue read = solve(Step::kBegin, bodies(drills_.plain, true, kSlowRounds));
    costs.read_ticks = at_least_zero(read.values[Residue::kGrossTime]) >> kTimeBits;
    const std::int64_t unowned =
        read.values[Residue::kTime] - static_cast<std::int64_t>(costs.price.total);
    costs.edge_time = at_least_zero(static_cast<std::int64_t>(costs.edge_time) + unowned / 2);
    if (!thread_.counters.has_groups()) return;

    solve_inside(Step::kInside, drills_.plain, scratch_.plain(), [] {});
    thread_.has_blind_edges = true;
    set_route(Route::kBlindEdge, median(slow_end), 0);
    thread_.has_blind_edges = false;
  }

  [[gnu::noinline]] void measure_rdpmc_only_paths() {
    solve_inside(Step::kInsideRdpmcCall, drills_.plain, scratch_.plain(), [] {});
    for_counts([&](unsigned slot, CountCosts& costs) { set_count_costs(thread_, slot, costs); });
    const auto too_long = [this] { scratch_.plain().cold.usual_limit = 0; };
    solve(Step::kRdpmcBegin, provoked(true, too_long));
    solve_inside(Step::kInsideRdpmcBegin, drills_.plain, scratch_.plain(), too_long);
  }

  const Scratch& scratch_;
  Thread& thread_;
  const kernel::Plan& plan_;
  const Drills& drills_;
  bool reads_counters_ = true;
  bool is_sound_ = true;
};

}  // namespace

bool measure_scopes(const Scratch& scratch) {
  Calibrator calibrator(scratch);
  if (calibrator.has_memory()) calibrator.measure_scopes();
  return calibrator.has_memory() && calibrator.is_sound();
}

bool measure_count(const Scratch& scratch) {
  Calibrator calibrator(scratch);
  if (calibrator.has_memory()) calibrator.measure_count();
  return calibrator.has_memory();
}

std::optional<CallPrice> measure_price(const Scratch& scratch, bool is_read) {
  Calibrator calibrator(scratch);
  if (!calibrator.has_memory()) return std::nullopt;
  const CallPrice price = calibrator.take_price(is_read);
  return calibrator.is_sound() ? std::optional(price) : std::nullopt;
}

bool measure_known_laps(const Scratch& scratch, KnownLaps& known) {
  Calibrator calibrator(scratch);
  calibrator.take_known_laps(known);
  return calibrator.is_sound();
}

unsigned reference_slot(const kernel::Plan& plan) {
  for (unsigned e = 0; e < plan.event_count; ++e) {
    const kernel::PlannedEvent& event = plan.events[e];
    if (event.slot != kernel::kNone && event.event->name == model::kInstructions) return event.slot;
  }
  return 0;
}

// own_count() must not jump when the price of a toll changes.
void set_count_costs(Thread& thread, unsigned slot, const CountCosts& costs) {
  SlotState& state = thread.slots[slot];
  state.own += thread.toll * (state.costs.per_toll - costs.per_toll);
  state.costs = costs;
  if (slot < kMostRdpmcOnlyEvents) {
    thread.published.rdpmc_inside[slot].set(whole_count(costs.of(Step::kInsideRdpmcCall)));
  }
}

}  // namespace perfscope::record
