// Which events `topdown` opens on which CPU, and its way through real scopes on the simulated PMU.
#include "sdk/kernel/events/topdown.h"

#include <gtest/gtest.h>
#include <perfscope/perfscope.h>

#include <map>

#include "sdk/kernel/perf_api.h"
#include "tests/kernel/simulated_pmu.h"
#include "tests/kernel/sysfs_tree.h"
#include "tests/support/isolate.h"

namespace perfscope::test {
namespace {

using kernel::Event;
using kernel::parse_events;

// `cpu` is "ven0000fam0006mod008F" on x86, or a MIDR.
void become(const SysfsTree& sysfs, const std::string& cpu, bool smt = false) {
  if (cpu[0] == 'v') {
    sysfs.put("devices/system/cpu/modalias", "cpu:type:x86," + cpu + ":feature:,0000,0001");
  } else {
    sysfs.put("devices/system/cpu/cpu0/regs/identification/midr_el1", cpu);
  }
  sysfs.put("devices/system/cpu/smt/active", smt ? "1" : "0");
}

std::string row_for(const std::string& cpu, bool smt = false) {
  const SysfsTree sysfs;
  sysfs.add_core_pmu("cpu", 4);
  become(sysfs, cpu, smt);
  Status problem;
  const model::TopdownCpu* row = kernel::find_topdown_cpu(problem);
  EXPECT_EQ(row != nullptr, problem.ok());
  return row != nullptr ? std::string(row->name) : "";
}

// The numbers are from the kernel's tools/perf/pmu-events/arch/*/mapfile.csv.
TEST(TopdownEvents, CpusAreRecognised) {
  const std::map<std::string, std::string> rows{
      {"ven0000fam0006mod003F", "haswell"},        {"ven0000fam0006mod0046", "haswell"},
      {"ven0000fam0006mod004F", "haswell"},        {"ven0000fam0006mod0055", "skylake"},
      {"ven0000fam0006mod006A", "icelake"},        {"ven0000fam0006mod008C", "icelake"},
      {"ven0000fam0006mod008F", "sapphirerapids"}, {"ven0000fam0006mod00AD", "sapphirerapids"},
      {"ven0000fam0006mod00BE", "gracemont"},      {"ven0000fam0006mod00AF", "crestmont"},
      {"ven0000fam0006mod00B7", "alderlake"},      {"ven0000fam0006mod00AA", "meteorlake"},
      {"ven0002fam0019mod0011", "zen4"},           {"ven0002fam0019mod0061", "zen4"},
      {"ven0002fam001Amod0002", "zen5"},           {"0x00000000411fd401", "neoverse-v1"},
      {"0x00000000410fd492", "neoverse-n2-early"}, {"0x00000000410fd493", "neoverse-n2"},
      {"0x00000000411fd490", "neoverse-n2"},       {"0x00000000410fd4f1", "neoverse-v2"}};
  for (const auto& [cpu, row] : rows) EXPECT_EQ(row_for(cpu), row) << cpu;
  EXPECT_EQ(row_for("ven0000fam0006mod0055", true), "skylake-smt");
  EXPECT_EQ(row_for("ven0000fam0006mod008F", true), "sapphirerapids");
}

TEST(TopdownEvents, NeighboursOfKnownCpusAreNotGuessedAt) {
  // Zen 3 twice, Zen 6, another vendor's model 0x55, Neoverse N1, another vendor's part 0xd40.
  for (const char* cpu :
       {"ven0002fam0019mod0001", "ven0002fam0019mod0021", "ven0002fam001Amod0050",
        "ven0005fam0006mod0055", "0x00000000413fd0c1", "0x00000000480fd400", "ven", "nonsense"}) {
    EXPECT_EQ(row_for(cpu), "") << cpu;
  }
}

TEST(TopdownEvents, AnUnknownCpuAndAMissingPmuAreToldSo) {
  const SysfsTree sysfs;
  become(sysfs, "ven0002fam0017mod0031");
  EXPECT_NE(parse_events({"topdown"}).at(1).problem.cause().find("(PMU)"), std::string::npos);
  sysfs.add_core_pmu("cpu", 4);
  const std::vector<Event> events = parse_events({"TopDown"});
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[0].name, "task-clock");
  EXPECT_EQ(events[1].name, "topdown");
  EXPECT_EQ(events[1].problem.cause(),
            "perfscope has no top-down formula for this CPU (AMD family 0x17, model 0x31)");
  EXPECT_TRUE(events[1].encodings.empty());
}

TEST(TopdownEvents, AnInputCanBeNamedButNotAnotherCpus) {
  const SysfsTree sysfs;
  sysfs.add_core_pmu("cpu", 4);
  become(sysfs, "ven0002fam0019mod0011");
  const std::vector<Event> events =
      parse_events({"topdown.zen4.backend:u,topdown.skylake.issued,topdown:ku,topdown:u"});
  ASSERT_EQ(events.size(), 2 + 5 + 4);
  EXPECT_EQ(events[0].name, "topdown.zen4.backend");
  EXPECT_EQ(events[0].encodings.at(0).config[0], 0x100001ea0);
  EXPECT_TRUE(events[0].encodings.at(0).exclude_kernel);
  EXPECT_EQ(events[1].problem.remedy(), "ask for 'topdown'");
  EXPECT_EQ(events[2].name, "topdown.zen4.cycles:uk");
  EXPECT_FALSE(events[2].encodings.at(0).exclude_kernel);
}

TEST(TopdownEvents, EachKindOfCoreGetsItsOwnCode) {
  const SysfsTree sysfs;
  sysfs.add_core_pmu("cpu_core", 4);
  sysfs.add_core_pmu("cpu_atom", 10);
  become(sysfs, "ven0000fam0006mod0097");
  std::map<std::uint32_t, std::vector<std::uint64_t>> codes;
  for (const Event& event : parse_events({"topdown:u"})) {
    for (const kernel::Encoding& lane : event.encodings) codes[lane.type].push_back(lane.config[0]);
  }
  EXPECT_EQ(codes,
            (decltype(codes){{4, {0x2c2, 0x19c, 0x2a4, 0x4a4}}, {10, {0xc2, 0x71, 0x74, 0x73}}}));
  become(sysfs, "ven0000fam0006mod008F");  // Its row has no codes for a second kind.
  EXPECT_FALSE(parse_events({"topdown"}).at(1).problem.ok());
}

// `names` are libpfm4's for the row's inputs. An empty one is not compared.
void expect_libpfm_agrees(const char* pmu_name, std::string_view row,
                          const std::vector<std::string>& names) {
  isolate([&] {
    setenv("LIBPFM_FORCE_PMU", pmu_name, 1);
    const model::TopdownCpu* cpu = model::kTopdownCpus;
    while (cpu->name != row) ++cpu;
    ASSERT_EQ(model::topdown_events(*cpu).size(), names.size());
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i].empty()) continue;
      const Event event = kernel::parse_event(pmu_name + ("::" + names[i]));
      ASSERT_EQ(event.problem.message(), "") << names[i];
      constexpr std::uint64_t kBitsThatTheKernelSets = 0x530000;
      EXPECT_EQ(event.encodings[0].config[0] & ~kBitsThatTheKernelSets, cpu->codes[i]) << names[i];
    }
  });
}

TEST(TopdownEvents, CodesAreThoseOfLibpfm) {
  std::vector<std::string> issued{"cpu_clk_unhalted.thread_p", "uops_retired.retire_slots",
                                  "uops_issued.any", "idq_uops_not_delivered.core",
                                  "int_misc.recovery_cycles"};
  for (const std::string smt : {"", "-smt"}) {
    expect_libpfm_agrees("hsw", "haswell" + smt, issued);
    expect_libpfm_agrees("bdw", "haswell" + smt, issued);
    expect_libpfm_agrees("skl", "skylake" + smt, issued);
    issued.insert(issued.end(),
                  {"cpu_clk_unhalted.one_thread_active", "cpu_clk_unhalted.ref_xclk"});
  }
  // libpfm 4.13 leaves the event number out of topdown.backend_bound_slots.
  std::vector<std::string> slots{"topdown.slots_p", "uops_retired.slots",
                                 "idq_uops_not_delivered.core", "", "int_misc.uop_dropping"};
  expect_libpfm_agrees("spr", "sapphirerapids", slots);
  slots.emplace_back("int_misc.clears_count");
  expect_libpfm_agrees("icx", "icelake", slots);
  expect_libpfm_agrees("amd64_fam19h_zen4", "zen4",
                       {"cycles_not_in_halt", "retired_ops",
                        "ops_source_dispatched_from_decoder:decoder:opcache:loop_buffer",
                        "dispatch_stalls_1:fe_no_ops", "dispatch_stalls_1:be_stalls"});
}

// A Gracemont whose every 10 cycles retire 20 slots, and stall 5 in front and 15 behind.
long (*open_simulated)(perf_event_attr*, int, int, int);
long open_gracemont(perf_event_attr* attr, int tid, int cpu, int group) {
  perf_event_attr changed = *attr;
  if (attr->type == PERF_TYPE_RAW) {
    const std::map<std::uint64_t, std::uint64_t> rates{
        {0x3c, 10}, {0xc2, 20}, {0x71, 5}, {0x74, 15}};
    changed.config = rates.at(attr->config) - 1;
  }
  return open_simulated(&changed, tid, cpu, group);
}

TEST(TopdownEvents, ScopesGetTheirSharesWithNoCounterReset) {
  const SysfsTree sysfs;
  sysfs.add_core_pmu("cpu", 4);
  become(sysfs, "ven0000fam0006mod00BE");
  isolate([] {
    pmu.install();
    open_simulated = std::exchange(kernel::perf_api.open, open_gracemont);
    Options options;
    options.events = {"topdown"};
    options.budget = kBudgetOff;
    options.read = ReadMethod::kRdpmc;
    ASSERT_EQ(configure(options).message(), "");
    for (int i = 0; i < 10; ++i) {
      PERF_SCOPE("work");
      pmu.work(1000);
    }
    const Snapshot totals = snapshot();
    const model::Topdown topdown = model::topdown_of(totals.scopes.at(0)).at(0);
    EXPECT_EQ(topdown.shares, (std::array{0.4, 0.2, 0.1, 0.3}));
    EXPECT_FALSE(topdown.estimate);
    EXPECT_NE(to_text(totals).find("retiring is the largest share in work"), std::string::npos);
  });
}

}  // namespace
}  // namespace perfscope::test
