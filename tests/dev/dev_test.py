"""The decisions of ./dev, in a copy of the project where every command that could change the machine is a mock."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REAL_COMMANDS = ["bash", "cat", "dirname", "env", "mkdir", "nproc"]
MOCKS = {
    "id": 'echo "${USER_ID:-0}"',
    "sudo": 'exec "$@"',
    "dpkg-query": "[[ ${!#} == ${ABSENT:-} ]] || printf installed",
    "apt-cache": '[[ $2 == ${UNKNOWN:-} ]] && echo "  Candidate: (none)" || echo "  Candidate: 1:2.3"',
    "apt-get": 'echo "apt-get ran" >&2; [[ $1 != ${APT_FAILS:-} ]]',
    "cmake": '[[ -z ${CMAKE_FAILS:-} ]] || { echo "no such package"; exit 1; }',
    "dpkg-deb": "",
    "nvdisasm": "",
    "ninja": "echo building",
    "ctest": 'exit "${CTEST_STATUS:-0}"',
    "clang-22": "",
    "clang++-22": "",
    "ld.lld-22": "",
}


class DevTest(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.project = self.scratch / "a project"
        self.bin = self.scratch / "bin"
        self.bin.mkdir()
        shutil.copytree(ROOT / "tools", self.project / "tools")
        shutil.copy(ROOT / "dev", self.project)
        for name in REAL_COMMANDS:
            (self.bin / name).symlink_to(shutil.which(name))
        for name, body in MOCKS.items():
            self.mock(self.bin / name, body)
        self.mock(self.project / "build/bin/stepwell", 'printf "%s\\n" "$@"')
        self.mock(self.project / "build/halide/bin/python", "")

    def mock(self, path, body):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'#!{shutil.which("bash")}\necho "{path.name} $*" >>"$CALLS"\n{body}\n')
        path.chmod(0o755)

    def remove(self, *names):
        for name in names:
            (self.bin / name).unlink()

    def dev(self, *arguments, status=0, **variables):
        log = self.scratch / "calls"
        log.write_text("")
        scratch = str(self.scratch)
        environment = {"PATH": str(self.bin), "HOME": scratch, "CUDA_HOME": scratch, "CALLS": str(log), **variables}
        done = subprocess.run(
            [self.project / "dev", *arguments], env=environment, cwd=scratch, capture_output=True, text=True
        )
        self.assertEqual(done.returncode, status, done.stderr)
        self.calls = log.read_text().splitlines()
        return done

    def called(self, prefix):
        return [call for call in self.calls if call.startswith(prefix)]

    def test_leaves_apt_alone_when_nothing_is_missing(self):
        self.dev("build", USER_ID="1000")
        self.assertEqual(self.called("apt") + self.called("sudo"), [])
        self.assertEqual(len(self.called("ninja")), 1)

    def test_says_what_it_will_install_and_installs_only_that(self):
        stderr = self.dev("build", ABSENT="libfmt-dev").stderr
        self.assertLess(stderr.index("libfmt-dev"), stderr.index("apt-get ran"))
        self.assertEqual(self.called("apt-get install"), ["apt-get install -y -q --no-install-recommends libfmt-dev"])
        self.assertEqual(self.called("sudo"), [])

    def test_installs_only_what_the_command_needs(self):
        self.dev("run", ABSENT="*")
        for package in ("libgtest-dev", "clang-tidy", "halide"):
            self.assertNotIn(package, self.called("apt-get install")[0])
        self.assertIn("qt6-base-dev", self.called("apt-get install")[0])
        self.dev("test", ABSENT="*")
        self.assertIn("libgtest-dev", self.called("apt-get install")[0])

    def test_never_installs_an_ssh_server(self):
        self.dev("test", ABSENT="*")
        self.assertNotIn("openssh-server", " ".join(self.called("apt-get install")))
        self.assertEqual(len(self.called("dpkg-deb --extract")), 0 if os.access("/usr/sbin/sshd", os.X_OK) else 1)

    def test_uses_sudo_when_not_root(self):
        self.assertIn("with sudo apt-get: ccache", self.dev("build", ABSENT="ccache", USER_ID="1000").stderr)
        self.assertEqual(len(self.called("sudo")), 2)
        self.assertEqual(len(self.called("apt-get")), 2)

    def test_gives_the_command_for_root_where_there_is_no_sudo(self):
        self.remove("sudo")
        stderr = self.dev("build", status=3, ABSENT="ccache", USER_ID="1000").stderr
        self.assertIn("apt-get install --no-install-recommends ccache", stderr)
        self.assertEqual(self.called("apt-get"), [])

    def test_points_to_llvm_where_apt_lacks_it(self):
        stderr = self.dev("test", status=3, ABSENT="*", UNKNOWN="*-22*").stderr
        self.assertIn("apt has no LLVM 22", stderr)
        self.assertIn("https://apt.llvm.org", stderr)
        self.assertEqual(self.called("apt-get install") + self.called("cmake"), [])

    def test_names_another_package_that_apt_lacks(self):
        stderr = self.dev("build", status=3, ABSENT="*", UNKNOWN="qt6-svg-dev").stderr
        self.assertIn("cannot find: qt6-svg-dev\n", stderr)

    def test_outlives_a_failed_update_but_not_a_failed_install(self):
        self.dev("build", ABSENT="ccache", APT_FAILS="update")
        self.assertIn("could not install", self.dev("build", status=3, ABSENT="ccache", APT_FAILS="install").stderr)

    def test_without_apt_says_what_is_needed(self):
        self.remove("apt-get", "apt-cache", "dpkg-query", "clang-22")
        self.mock(self.bin / "clang", "echo clang version 18.1.3")
        stderr = self.dev("run", status=3).stderr
        for words in ("no apt", "qt6-base-dev", "clang from LLVM 22", "github.com/llvm/llvm-project/releases"):
            self.assertIn(words, stderr)

    def test_without_apt_builds_with_an_unsuffixed_llvm(self):
        self.remove("apt-get", "clang-22", "clang++-22", "ld.lld-22")
        for name in ("clang", "clang++"):
            self.mock(self.bin / name, "echo clang version 22.1.0")
        self.dev("build")
        self.assertIn("-DCMAKE_CXX_COMPILER=clang++ -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld ", self.called("cmake")[0])

    def test_warnings_are_errors_in_ci_only(self):
        self.dev("build")
        self.assertNotIn("WERROR", self.called("cmake")[0])
        self.dev("build", CI="true")
        self.assertIn("-DSTEPWELL_WERROR=ON", self.called("cmake")[0])

    def test_tests_stay_configured_once_they_are(self):
        self.dev("build")
        self.assertIn("-DSTEPWELL_TESTS=OFF", self.called("cmake")[0])
        (self.project / "build/build.ninja").touch()
        self.dev("build")
        self.assertNotIn("STEPWELL_TESTS", self.called("cmake")[0])

    def test_run_opens_the_sample_or_prints_its_report(self):
        sample = str(self.project / "samples/blur.pipe")
        self.assertEqual(self.dev("run", DISPLAY=":9").stdout.splitlines(), ["ide", sample])
        self.assertEqual(self.dev("run").stdout.splitlines(), ["report", sample])
        self.assertEqual(self.dev("run", "my file.pipe").stdout.splitlines(), ["report", "my file.pipe"])
        self.assertEqual(self.dev("run", "--screenshot", "a").stdout.splitlines(), ["ide", sample, "--screenshot", "a"])

    def test_failures_are_passed_on(self):
        self.dev("test", "-R", "cli", status=8, CTEST_STATUS="8")
        self.assertTrue(self.called("ctest")[0].endswith("-R cli"))
        self.assertIn("no such package", self.dev("test", status=1, CMAKE_FAILS="yes").stderr)
        self.assertEqual(self.called("ninja"), [])

    def test_refuses_an_unknown_command(self):
        self.assertIn("no command 'tset'", self.dev("tset", status=2).stderr)
        self.assertIn("usage", self.dev(status=2).stderr)
        self.assertIn("gpu-kit", self.dev("--help").stdout)
        self.assertEqual(self.calls, [])


if __name__ == "__main__":
    unittest.main()
