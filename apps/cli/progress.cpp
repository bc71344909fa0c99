#include "apps/cli/progress.h"

#include <fmt/format.h>

namespace poise {

Progress::~Progress() {
  if (bar_is_open_) call_.console.err << '\n';
}

void Progress::show(const EpochReport& report) {
  if (call_.flags.quiet) return;
  // The first epoch carries the set-up, so later ones alone give the rate.
  const double per_epoch = shown_ == 0 ? since_start_.seconds() : since_first_epoch_.seconds() / shown_;
  if (shown_++ == 0) since_first_epoch_ = {};
  const std::optional<double> mrr = report.record.validation_mrr;
  const std::vector<double>& rates = report.record.boundary_rates;
  const std::string boundaries = rates.empty() ? "" : fmt::format(", boundary rates {:.2f}", fmt::join(rates, " "));
  if (!call_.console.err_is_terminal) {
    call_.note(
        fmt::format("epoch {}: loss {:.4f}{}{}, {:.2f} s", report.epoch, report.record.loss, boundaries,
                    mrr ? fmt::format(", validation MRR {:.4f} on {} queries", *mrr, report.validation_queries) : "",
                    since_start_.seconds()));
    return;
  }
  constexpr int kWidth = 12;
  call_.console.err << fmt::format("\r\x1b[K[{:<{}}] epoch {}/{}{}{}  {:.0f}k check-ins/s  {:.0f} s left",
                                   std::string(kWidth * report.epoch / report.last_epoch, '#'), kWidth, report.epoch,
                                   report.last_epoch, mrr ? fmt::format("  MRR {:.4f}", *mrr) : "", boundaries,
                                   static_cast<double>(report.checkins) / per_epoch / 1e3,
                                   per_epoch * (report.last_epoch - report.epoch))
                    << std::flush;
  bar_is_open_ = true;
}

}  // namespace poise
