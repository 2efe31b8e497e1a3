#include "core/device/process.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "core/support/error.h"

namespace stepwell {
namespace {

std::string serve(std::string_view request) {
  if (request == "crash") std::raise(SIGSEGV);
  if (request == "hang") pause();
  return request == "who" ? std::to_string(getpid()) : std::string(request);
}

ChildOutcome ask(ForkedWorker& worker, std::string_view request) {
  return worker.ask(request, [](size_t) {});
}

TEST(ForkedWorker, AnswersRequestsOfAnySizeFromOneChild) {
  ForkedWorker worker(serve);
  const std::string child = ask(worker, "who").output;
  EXPECT_NE(child, std::to_string(getpid()));
  for (const size_t size : {0, 1, 3'000'000})
    EXPECT_TRUE(ask(worker, std::string(size, 'x')).output == std::string(size, 'x'));
  EXPECT_EQ(ask(worker, "who").output, child);
}

TEST(ForkedWorker, ReportsACrashAndGoesOn) {
  ForkedWorker worker(serve);
  EXPECT_EQ(ask(worker, "one").output, "one");
  const ChildOutcome crashed = ask(worker, "crash");
  EXPECT_EQ(crashed.signal, SIGSEGV);
  EXPECT_EQ(crashed.output, "");
  EXPECT_EQ(ask(worker, "two").output, "two");
}

TEST(ForkedWorker, KillsTheChildWhenTheWatcherThrows) {
  ForkedWorker worker(serve);
  const int child = std::stoi(ask(worker, "who").output);
  int calls = 0;
  const auto give_up = [&](size_t) {
    if (++calls == 3) throw Error(ErrorKind::Cancelled, {}, "cancelled");
  };
  EXPECT_THROW(worker.ask("hang", give_up), Error);
  EXPECT_NE(kill(child, 0), 0);
  EXPECT_EQ(ask(worker, "again").output, "again");
}

TEST(ForkedWorker, OutlivesTheThreadThatFirstAsked) {
  ForkedWorker worker(serve);
  std::thread([&] { EXPECT_EQ(ask(worker, "one").output, "one"); }).join();
  EXPECT_EQ(ask(worker, "two").output, "two");
}

}  // namespace
}  // namespace stepwell
