// `--launcher 'ssh host'`, with OpenSSH's own client and a server that the test starts on loopback.

#include <netinet/in.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "core/support/files.h"
#include "tests/gpu/toolkit/stand_in_fixture.h"

namespace stepwell::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

int free_port() {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  EXPECT_EQ(bind(probe, reinterpret_cast<sockaddr*>(&address), size), 0);
  getsockname(probe, reinterpret_cast<sockaddr*>(&address), &size);
  close(probe);
  return ntohs(address.sin_port);
}

/// nss_wrapper gives the server a user whose home is the test's folder. Every command there gets the stand-in driver.
constexpr const char* start_server = R"sh(cd "$1" && mkdir home
for key in host user; do ssh-keygen -q -t ed25519 -N '' -f $key; done
printf 'student:x:%s:%s::%s/home:/bin/sh\nsshd:x:65534:65534::/:/bin/false\n' $(id -u) $(id -g) "$PWD" > passwd
echo "student:x:$(id -g):" > group
[ $(id -u) != 0 ] || mkdir -p /run/sshd
cat > config <<END
ListenAddress 127.0.0.1:$3
HostKey "$PWD/host"
AuthorizedKeysFile "$PWD/user.pub"
PasswordAuthentication no
KbdInteractiveAuthentication no
StrictModes no
PidFile none
ForceCommand . ../session
END
LD_PRELOAD=libnss_wrapper.so NSS_WRAPPER_PASSWD=$PWD/passwd NSS_WRAPPER_GROUP=$PWD/group exec "$2" -D -e -f config)sh";

class Ssh : public StandIn {
 protected:
  void SetUp() override {
    std::string sshd = real_path("/usr/sbin/sshd");
    if (sshd.empty()) sshd = real_path(STEPWELL_BINARY_DIR "/sshd/usr/sbin/sshd");
    if (sshd.empty()) GTEST_SKIP() << "there is no sshd; ./dev test fetches one";
    serve_with("");
    server_ = std::thread([this, sshd] {
      try {
        complaint_ = run_program({"/bin/sh", "-c", start_server, "sh", twins.path(), sshd, port_}, {}, [&](size_t) {
                       if (is_over_) throw refusal({}, "the test is over");
                     }).errors;
      } catch (const Error& error) {
        complaint_ = error.what();
      }
      is_over_ = true;
    });
    while (!is_over_ && run_program({"/bin/sh", "-c", launcher + " true"}, {}, [](size_t) {}).status != 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    ASSERT_FALSE(is_over_) << complaint_;
  }

  void TearDown() override { stop_server(); }

  void stop_server() {
    is_over_ = true;
    if (server_.joinable()) server_.join();
  }

  /// Each session first runs `before`.
  void serve_with(const std::string& before) const {
    write_file(twins.path() + "/session",
               fmt::format("{}\nexec {} sh -c \"$SSH_ORIGINAL_COMMAND\"\n", before, stand_in::launcher(twins.path())));
  }

  [[nodiscard]] std::vector<fs::path> copies() const {
    const fs::directory_iterator folder(twins.path() + "/home/.cache/stepwell");
    return {begin(folder), end(folder)};
  }

  void expect_a_right_run() const {
    const Trace trace = with_twin(two_stages);
    expect_simulators_outputs(trace, run(trace, {.launcher = launcher}));
  }

 private:
  std::string port_ = std::to_string(free_port());
  std::atomic<bool> is_over_ = false;
  std::string complaint_;
  std::thread server_;

 protected:
  const std::string launcher = fmt::format(
      "ssh -F none -i '{}/user' -o BatchMode=yes -o IdentitiesOnly=yes -o UserKnownHostsFile=/dev/null "
      "-o StrictHostKeyChecking=no -o LogLevel=ERROR -p {} student@127.0.0.1",
      twins.path(), port_);
};

TEST_F(Ssh, TheRunnerIsCopiedOnceAndAgainForAnotherVersion) {
  EXPECT_EQ(survey_gpus(launcher).gpus.size(), 1);
  ASSERT_EQ(copies().size(), 1);
  const fs::path copy = copies()[0];
  EXPECT_EQ(read_file(copy), read_file(runner_path()));
  const fs::file_time_type copied = fs::last_write_time(copy);
  expect_a_right_run();
  EXPECT_EQ(fs::last_write_time(copy), copied);

  fs::rename(copy, copy.parent_path() / "stepwell-run-0123456789abcdef");
  expect_a_right_run();
  EXPECT_EQ(copies().size(), 2);

  write_file(copy, "not a program");
  expect_a_right_run();
  EXPECT_EQ(read_file(copy), read_file(runner_path()));
}

TEST_F(Ssh, ADroppedConnectionIsReportedAndTheNextRunWorks) {
  expect_a_right_run();
  // The session's parent is the server's end of the connection.
  serve_with("(sleep 0.7; kill -9 $PPID) >/dev/null 2>&1 &");
  const Trace endless = with_twin(endless_kernel());
  EXPECT_THAT(diagnostic_of(ErrorKind::Missing, [&] { run(endless, {.launcher = launcher}); }).message,
              HasSubstr("was lost"));
  serve_with("");
  expect_a_right_run();
}

TEST_F(Ssh, AMachineThatDoesNotAnswerIsNamed) {
  stop_server();
  const Diagnostic error =
      diagnostic_of(ErrorKind::Missing, [&] { run(with_twin(two_stages), {.launcher = launcher}); });
  EXPECT_THAT(error.notes, testing::Contains(HasSubstr("Connection refused")));
  EXPECT_THAT(error.help, HasSubstr("without a password"));
}

}  // namespace
}  // namespace stepwell::test
