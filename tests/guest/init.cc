// The guest's first process: sets the machine up, runs the test program, and powers off.
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <cstdio>

namespace {

bool mount_at(const char* type, const char* folder) {
  mkdir(folder, 0755);
  return mount(type, folder, type, 0, nullptr) == 0;
}

bool write_setting(const char* path, const char* value) {
  std::FILE* file = std::fopen(path, "w");
  return file != nullptr && std::fputs(value, file) >= 0 && std::fclose(file) == 0;
}

bool set_up() {
  if (termios terminal{}; tcgetattr(STDOUT_FILENO, &terminal) == 0) {
    terminal.c_oflag &= ~tcflag_t{OPOST};  // No carriage returns.
    tcsetattr(STDOUT_FILENO, TCSANOW, &terminal);
  }
  return mount_at("proc", "/proc") && mount_at("sysfs", "/sys") && mount_at("devtmpfs", "/dev") &&
         mount_at("tmpfs", "/tmp") && mount_at("tracefs", "/sys/kernel/tracing") &&
         write_setting("/proc/sys/kernel/perf_user_access", "1") &&
         write_setting("/proc/sys/kernel/perf_event_paranoid", "2");
}

}  // namespace

int main(int /*argc*/, char** argv) {
  int result = 125;
  if (!set_up()) {
    std::perror("guest set-up");
  } else if (const pid_t child = fork(); child == 0) {
    static char program[] = "/program";
    argv[0] = program;
    execv(program, argv);
    _exit(127);
  } else if (int status = 0; waitpid(child, &status, 0) == child) {
    result = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  std::printf("\nguest exit status: %d\n", result);
  std::fflush(stdout);
  tcdrain(STDOUT_FILENO);
  reboot(RB_POWER_OFF);
}
