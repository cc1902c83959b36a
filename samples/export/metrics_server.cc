// A web service that serves its own profile to Prometheus.
//
//   metrics_server 9100 &
//   curl http://127.0.0.1:9100/wait/20    a request that waits 20 ms, as if for a database
//   curl http://127.0.0.1:9100/metrics
#include <httplib.h>
#include <perfscope/perfscope.h>
#include <perfscope/sinks.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

namespace {

void serve_wait(const httplib::Request& request, httplib::Response& response) {
  PERF_SCOPE("request");
  {
    PERF_SCOPE("database");
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(request.matches[1])));
  }
  response.set_content("done\n", "text/plain");
  PERF_BYTES(response.body.size());
}

void serve_metrics(const httplib::Request& /*request*/, httplib::Response& response) {
  response.set_content(perfscope::to_prometheus(perfscope::snapshot()),
                       "text/plain; version=0.0.4; charset=utf-8");
}

}  // namespace

int main(int argc, char** argv) {
  constexpr const char* kHost = "127.0.0.1";
  httplib::Server server;
  server.Get(R"(/wait/(\d{1,4}))", serve_wait);
  server.Get("/metrics", serve_metrics);

  const int wanted = argc > 1 ? std::atoi(argv[1]) : 0;  // With none, any free port.
  const int port = wanted == 0                          ? server.bind_to_any_port(kHost)
                   : server.bind_to_port(kHost, wanted) ? wanted
                                                        : -1;
  if (port < 0) {
    std::fprintf(stderr, "cannot listen on %s:%d; give a free port\n", kHost, wanted);
    return 2;
  }
  std::printf("http://%s:%d\n", kHost, port);
  std::fflush(stdout);
  return server.listen_after_bind() ? 0 : 1;
}
