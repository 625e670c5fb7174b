#include "pipeline/sampler.hpp"

#include "lib/model/error.hpp"

namespace gwatt::app {

Sampler::Sampler(std::unique_ptr<Origin> origin, Options options)
    : origin_(std::move(origin)),
      options_(std::move(options)),
      normalizer_(options_.normalizing.value_or(Normalizer::Options()), *this) {}

void Sampler::run(Sink& sink, Schedule& schedule) {
  while (!sink.is_done() && (!origin_->is_live() || schedule.wait(options_.plan))) {
    std::optional<Tick> tick = next();
    if (!tick) return;
    if (options_.warns) origin_->explain(tick->snapshot);
    sink.add(std::move(*tick));
  }
}

std::optional<Tick> Sampler::next() {
  const ReadingPlan& plan = options_.plan;
  if (origin_->is_live()) {
    const os::Instant begun = os::Clock::now();
    std::optional<Tick> tick = origin_->next(plan.query);
    if (tick) clock_.stamp(*tick, begun, plan.interval);
    if (tick && options_.has_steady_dates) clock_.redate(*tick);
    return tick;
  }
  if (!options_.normalizing) return origin_->next(plan.query);
  while (ready_.empty() && !has_ended_) {
    std::optional<Tick> tick;
    try {
      tick = origin_->next(plan.query);
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    has_ended_ = !tick;
    tick ? normalizer_.add(std::move(*tick)) : normalizer_.finish();
  }
  if (ready_.empty() && failure_) std::rethrow_exception(std::exchange(failure_, {}));
  if (ready_.empty()) return std::nullopt;
  std::optional<Tick> tick = std::move(ready_.front());
  ready_.pop_front();
  return tick;
}

}  // namespace gwatt::app
