// What a writer's failure or stall does to the ticks that follow it.
#include "features/record/writer_thread.hpp"

#include <gtest/gtest.h>

#include <future>

namespace gwatt::app {
namespace {

class Writer : public Sink {
 public:
  explicit Writer(std::function<void(double)> write) : write_(std::move(write)) {}

  void add(Tick tick) override { write_(tick.time); }

 private:
  std::function<void(double)> write_;
};

void add_ticks(WriterThread& thread, int count) {
  for (int second = 0; second < count; ++second) {
    Tick tick;
    tick.time = second;
    thread.add(std::move(tick));
  }
}

TEST(WriterThread, AFailureEndsTheWritingUnlessItTriesAgain) {
  for (const bool tries_again : {false, true}) {
    const auto written = std::make_shared<std::vector<double>>();
    WriterThread thread(std::make_unique<Writer>([written](double time) {
                          if (time == 1) throw std::runtime_error("full");
                          written->push_back(time);
                        }),
                        {.stalled = "stalled", .tries_again = tries_again});
    add_ticks(thread, 3);
    thread.drain();
    EXPECT_EQ(*written, (tries_again ? std::vector{0.0, 2.0} : std::vector{0.0}));
    EXPECT_EQ(thread.problem(), tries_again ? "" : "full");
  }
}

TEST(WriterThread, AStallDelaysNoTickAndIsReportedWhileItLasts) {
  std::promise<void> disk;
  WriterThread thread(
      std::make_unique<Writer>([is_back = disk.get_future().share()](double) { is_back.wait(); }),
      {.stalled = "stalled", .tries_again = true});
  add_ticks(thread, 1000);
  EXPECT_EQ(thread.problem(), "stalled");
  disk.set_value();
  thread.drain();
  EXPECT_EQ(thread.problem(), "");
}

}  // namespace
}  // namespace gwatt::app
