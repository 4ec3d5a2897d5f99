// Runs the checks that the arguments name. They are one program because compiling is slower than running.
#include <map>

#include "device.h"
#include "faults.h"
#include "host.h"
#include "processes.h"

// This stands for an allocator that replaces glibc's, and cannot be entered twice.
thread_local bool is_in_allocator;
extern "C" void* __libc_malloc(size_t);
extern "C" void* malloc(size_t bytes) noexcept {
  if (is_in_allocator) _exit(99);
  return __libc_malloc(bytes);
}

void own_allocator() {
  int* pages = registered_pages();
  gpu_number(pages, 0);
  *static_cast<volatile bool*>(&is_in_allocator) = true;
  munmap(pages, MiB);
  *static_cast<volatile bool*>(&is_in_allocator) = false;
}

#define CHECK(name) {#name, name}

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> checks = {
      CHECK(pinned), CHECK(registered), CHECK(reshaped), CHECK(managed), CHECK(unified), CHECK(own_allocator),
      CHECK(pools), CHECK(virtual_memory), CHECK(exhaustion), CHECK(peers), CHECK(visible), CHECK(cycles),
      CHECK(ipc), CHECK(shared_chunk), CHECK(inherited_chunk), CHECK(children), CHECK(killed),
      CHECK(unmapped), CHECK(replaced), CHECK(moved), CHECK(protected_registered), CHECK(protected_pinned),
      CHECK(unmapped_device), CHECK(freed), CHECK(address_reused), CHECK(chunk_without_access),
      CHECK(chunk_unmapped), CHECK(chunk_read_only), CHECK(peer_without_access), CHECK(wild),
  };
  for (int i = 1; i < count; i++) checks.at(arguments[i])();
}
