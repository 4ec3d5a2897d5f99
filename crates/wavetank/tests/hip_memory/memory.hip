// Runs the checks that the arguments name. They are one program because compiling is slower than running.
#include <map>

#include "device.h"
#include "faults.h"
#include "host.h"
#include "processes.h"

#define CHECK(name) {#name, name}

int main(int count, char** arguments) {
  const std::map<std::string, void (*)()> checks = {
      CHECK(pinned), CHECK(registered), CHECK(reshaped), CHECK(managed), CHECK(unified),
      CHECK(pools), CHECK(virtual_memory), CHECK(exhaustion), CHECK(peers), CHECK(visible), CHECK(cycles),
      CHECK(ipc), CHECK(shared_chunk), CHECK(inherited_chunk), CHECK(children), CHECK(killed),
      CHECK(unmapped), CHECK(replaced), CHECK(moved), CHECK(protected_registered), CHECK(protected_pinned),
      CHECK(unmapped_device), CHECK(freed), CHECK(address_reused), CHECK(chunk_without_access),
      CHECK(chunk_unmapped), CHECK(chunk_read_only), CHECK(peer_without_access), CHECK(wild),
  };
  for (int i = 1; i < count; i++) checks.at(arguments[i])();
}
