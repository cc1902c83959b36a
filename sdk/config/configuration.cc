#include "sdk/config/configuration.h"

#include <utility>

#include "sdk/base/text.h"
#include "sdk/config/environment.h"
#include "sdk/kernel/handle.h"

namespace perfscope::config {

std::vector<Status> Configuration::read_environment() {
  std::vector<Status> problems;
  digest_ = environment_digest();
  environment_ = parse_environment(config::read_environment(), problems);
  Options options = overlay(code_, environment_);
  if (options.enabled == false) options.events = {"none"};  // So that no file is read.
  plan_.reset();
  fixed_ = std::make_unique<FixedSettings>(options, problems);
  exporting_ = std::make_unique<ExportSettings>(options);
  return problems;
}

std::vector<Status> Configuration::add(Options options) {
  std::vector<Status> problems;
  remove_invalid(options, problems);
  Options code = overlay(code_, options);
  const Options all = overlay(code, environment_);

  // Bad event names are this call's to report only if they are its own.
  std::vector<Status> not_new;
  const bool own_events = !options.events.empty() && environment_.events.empty();
  auto fixed = std::make_unique<FixedSettings>(all, own_events ? problems : not_new);
  exporting_ = std::make_unique<ExportSettings>(all);
  if (!frozen_) {
    plan_.reset();
    fixed_ = std::move(fixed);
    code_ = std::move(code);
    return problems;
  }
  code_.sinks = std::move(code.sinks);
  code_.interval = code.interval;
  code_.timeout = code.timeout;
  code_.labels = std::move(code.labels);

  // Only this call's own options can be late: a name may also resolve differently by now.
  if (!own_events) fixed->events = fixed_->events;
  if (const std::vector<std::string> late = fixed->differences(*fixed_); !late.empty()) {
    problems.push_back(
        Status::error("too late to change " + base::join(late, ", ") + ", as recording has started",
                      "call configure() before the first scope, flush() or snapshot()"));
  }
  return problems;
}

bool Configuration::has_environment_changed() const {
  return !frozen_ && digest_ != environment_digest();
}

const kernel::Plan& Configuration::plan() {
  if (!plan_) {
    kernel::set_shares(fixed_->descriptors, fixed_->locked_pages);
    plan_.emplace(fixed_->events, fixed_->read);
  }
  return *plan_;
}

}  // namespace perfscope::config
