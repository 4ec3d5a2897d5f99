#include "common.h"

int main(int, char **argv) {
  const char *usage = "usage: memcopy h2d|d2h|d2d BYTES; prints microseconds";
  Arguments arguments(argv, usage);
  std::string direction = arguments.word();
  size_t bytes = arguments.number();
  require(direction == "h2d" || direction == "d2h" || direction == "d2d", usage);
  bool from_host = direction == "h2d", to_host = direction == "d2h";

  auto original = tabulate<char>(bytes, [](size_t i) { return i % 251; });
  std::vector<char> received(to_host ? bytes : 0);
  char *from = from_host ? original.data() : on_device(original);
  char *to = to_host ? received.data() : allocate<char>(bytes);
  hipMemcpyKind kind = from_host ? hipMemcpyHostToDevice : to_host ? hipMemcpyDeviceToHost : hipMemcpyDeviceToDevice;
  double time = warm_microseconds([&] { check(hipMemcpy(to, from, bytes, kind)); });
  require((to_host ? received : download(to, bytes)) == original, "the copy differs from the original");
  report(time);
}
