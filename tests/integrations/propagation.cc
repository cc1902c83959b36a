// Work that crosses threads: plain ones, hand-written queues and TBB.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_group.h>
#include <perfscope/perfscope.h>
#include <perfscope/tbb.h>

#include <atomic>
#include <deque>
#include <future>
#include <memory>
#include <stdexcept>
#include <thread>
#include <type_traits>

#include "tests/support/scenario.h"

using namespace perfscope::test;
using perfscope::propagate;

namespace {

using Range = tbb::blocked_range<std::size_t>;

// 64 pieces of work, each of 16 page faults.
class Tiles {
 public:
  static constexpr std::size_t kCount = 64;

  Tiles() {
    for (std::size_t i = 0; i < kCount; ++i) pages_.emplace_back(16);
  }

  void touch(std::size_t index) {
    PERF_SCOPE("tile");
    pages_[index].touch();
    sleep_us(200);  // Lets the other workers in.
  }

  void touch(const Range& range) {
    for (std::size_t i = range.begin(); i != range.end(); ++i) touch(i);
  }

 private:
  std::deque<Pages> pages_;
};

struct SummingBody {
  explicit SummingBody(Tiles& all) : tiles(all) {}
  SummingBody(SummingBody& other, tbb::split /*split*/) : tiles(other.tiles) {}
  void operator()(const Range& range) {
    tiles.touch(range);
    sum += range.size();
  }
  void join(SummingBody& other) { sum += other.sum; }

  Tiles& tiles;
  std::size_t sum = 0;
};

void run_pipeline(Tiles& tiles) {
  std::size_t next = 0;
  const auto source = [&](tbb::flow_control& control) {
    if (next == Tiles::kCount) control.stop();
    return next++;
  };
  tbb::parallel_pipeline(
      8, tbb::make_filter<void, std::size_t>(tbb::filter_mode::serial_in_order, propagate(source)) &
             tbb::make_filter<std::size_t, void>(
                 tbb::filter_mode::parallel, propagate([&](std::size_t i) { tiles.touch(i); })));
}

void run_algorithm(const std::string& algorithm, Tiles& tiles) {
  const Range all(0, Tiles::kCount);
  if (algorithm == "for") {
    tbb::parallel_for(all, propagate([&](const Range& range) { tiles.touch(range); }));
  } else if (algorithm == "reduce") {
    const auto fold = [&](const Range& range, std::size_t sum) {
      tiles.touch(range);
      return sum + range.size();
    };
    require(tbb::parallel_reduce(all, std::size_t{0}, propagate(fold), std::plus<>()) == 64, "sum");
  } else if (algorithm == "reduce-body") {
    SummingBody body(tiles);
    perfscope::TbbBody propagated(body);
    tbb::parallel_reduce(all, propagated);
    require(body.sum == 64, "sum");
  } else if (algorithm == "invoke") {
    tbb::parallel_invoke(propagate([&] { tiles.touch(Range(0, 32)); }),
                         propagate([&] { tiles.touch(Range(32, 64)); }));
  } else if (algorithm == "pipeline") {
    run_pipeline(tiles);
  } else {
    tbb::task_group group;
    for (std::size_t i = 0; i < Tiles::kCount; ++i) {
      group.run(propagate([&tiles, i] { tiles.touch(i); }));
    }
    group.wait();
  }
}

// Runs `body` in a pool of number(0) threads, whatever the machine has.
template <typename Body>
void in_pool(bool observed, Body body) {
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  static_cast<std::size_t>(number(0)));
  tbb::task_arena arena(static_cast<int>(number(0)));
  const auto observer =
      observed ? std::make_unique<perfscope::TbbObserver>(arena, "pool") : nullptr;
  arena.execute(body);
}

}  // namespace

SCENARIO(tbb_algorithm) {
  in_pool(argument(2) == "observed", [] {
    Tiles warm_up;
    {
      PERF_SCOPE("warm-up");
      run_algorithm(argument(1), warm_up);
    }
    Tiles tiles;
    PERF_SCOPE("frame");
    PERF_SCOPE("render");
    run_algorithm(argument(1), tiles);
  });
}

SCENARIO(tbb_nested) {
  in_pool(false, [] {
    Tiles tiles;
    PERF_SCOPE("outer");
    tbb::parallel_for(std::size_t{0}, std::size_t{8}, propagate([&](std::size_t row) {
                        PERF_SCOPE("row");
                        tbb::parallel_for(
                            std::size_t{0}, std::size_t{8},
                            propagate([&](std::size_t column) { tiles.touch(8 * row + column); }));
                      }));
  });
}

// With one thread, the waiter cannot but run the task.
SCENARIO(tbb_stolen) {
  in_pool(false, [] {
    Pages pages(100);
    tbb::task_group group;
    {
      PERF_SCOPE("owner");
      group.run(propagate([&] {
        pages.touch();
        burn_cpu_us(30'000);
        sleep_us(1000);
      }));
    }
    PERF_SCOPE("waiter");
    group.wait();
  });
}

SCENARIO(plain_threads) {
  Pages pages[] = {Pages(10), Pages(200), Pages(3000)};
  std::function<void()> outlives;
  perfscope::Context context;
  on_threads(1, [&](int) {
    PERF_SCOPE("parent");
    std::thread(propagate([&](int index) { pages[index].touch(); }), 0).join();
    auto move_only = [owned = std::make_unique<int>(5)](std::unique_ptr<int> more) mutable {
      PERF_SCOPE("async");
      burn_cpu_us(20'000);
      return *owned += *more;
    };
    auto sum =
        std::async(std::launch::async, propagate(std::move(move_only)), std::make_unique<int>(2));
    require(sum.get() == 7, "the task's result");
    outlives = propagate([&] {
      pages[1].touch();
      throw std::runtime_error("");
    });
    context = perfscope::Context::current();
  });
  perfscope::flush();
  try {
    outlives();
  } catch (const std::runtime_error&) {
    const perfscope::Task task(context);
    PERF_SCOPE("queued");
    pages[2].touch();
  }
  PERF_SCOPE("afterwards");
}

SCENARIO(signatures) {
  struct Widget {
    int value = 4;
    int& get() { return value; }
  } widget;
  auto getter = propagate(&Widget::get);
  require(&getter(widget) == &widget.value, "a reference result");
  const auto generic = propagate([](auto x) noexcept { return x; });
  static_assert(noexcept(generic(1)) && std::is_same_v<decltype(generic(1.0)), double>);
  const auto takes_int = propagate([](int) {});
  static_assert(!std::is_invocable_v<decltype(takes_int), std::string>);
  static_assert(std::is_copy_constructible_v<decltype(takes_int)>);
  auto counter = propagate([count = 0](auto step) mutable { return count += step; });
  require(counter(1) + counter(1) == 3, "a mutable callable keeps its state");
}

SCENARIO(thinned_tasks) {
  Pages page(1);
  std::function<void()> task;
  {
    PERF_SCOPE("owner");
    task = propagate([&] { page.touch(); });
  }
  for (int i = 0; i < 200'000; ++i, page.forget()) task();
}
