#pragma once

#include <string>
#include <string_view>

namespace unspool {

// What a process's cgroup says of where it runs. Any part may be empty.
struct ContainerIds {
  std::string cgroup;
  std::string container;  // 64 hexadecimal digits, or LXC's name.
  std::string pod_uid;
};

// From /proc/PID/cgroup. It knows the paths of Docker, containerd, CRI-O, Podman, LXC and
// Kubernetes, with either cgroup driver.
ContainerIds ParseCgroups(std::string_view text);

struct PodNames {
  std::string pod;
  std::string kubernetes_namespace;
  std::string container;
};

// From the names that the kubelet gives its logs, under `logs` (/var/log). Empty if it has none.
PodNames FindPodNames(const ContainerIds& ids, const std::string& logs);

}  // namespace unspool
