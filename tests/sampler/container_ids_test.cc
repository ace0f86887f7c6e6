#include "sampler/agent/container_ids.h"

#include "gtest/gtest.h"
#include "tests/support/scratch.h"

namespace unspool {
namespace {

constexpr char kId[] = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
constexpr char kUid[] = "2c48913c-b29f-11e7-9350-020968147796";

TEST(ParseCgroups, FindsTheContainerAndPodUnderEachDriver) {
  const std::string id = kId;
  const std::string uid = kUid;
  const std::string slice = "kubepods-burstable-pod2c48913c_b29f_11e7_9350_020968147796.slice";
  const struct {
    std::string path, container, pod;
  } cases[] = {
      {"/user.slice/user-1000.slice/session-3.scope", "", ""},
      {"/system.slice/podman.service", "", ""},
      {"/docker/" + id, id, ""},
      {"/system.slice/docker-" + id + ".scope", id, ""},
      {"/machine.slice/libpod-" + id + ".scope/container", id, ""},
      {"/machine.slice/libpod-conmon-" + id + ".scope", "", ""},
      {"/lxc.payload.web-1/init.scope", "web-1", ""},
      {"/kubepods/besteffort/pod" + uid + "/" + id, id, uid},
      {"/kubepods.slice/kubepods-burstable.slice/" + slice + "/crio-" + id + ".scope", id, uid},
      {"/system.slice/containerd.service/" + slice + ":cri-containerd:" + id, id, uid},
  };
  for (const auto& [path, container, pod] : cases) {
    for (const std::string& text : {"0::" + path + "\n", "3:rdma:/\n2:cpu:" + path + "\n0::/\n"}) {
      const ContainerIds ids = ParseCgroups(text);
      EXPECT_EQ(ids.cgroup, path);
      EXPECT_EQ(ids.container, container) << path;
      EXPECT_EQ(ids.pod_uid, pod) << path;
    }
  }
}

TEST(FindPodNames, ReadsTheKubeletsLogNames) {
  const Scratch logs;
  const ContainerIds ids{.container = kId, .pod_uid = kUid};
  EXPECT_EQ(FindPodNames(ids, logs.Path(".")).pod, "");
  logs.Run("mkdir -p containers pods/shop_cart-7d9_" + ids.pod_uid);
  EXPECT_EQ(FindPodNames(ids, logs.Path(".")).pod, "cart-7d9");
  EXPECT_EQ(FindPodNames(ids, logs.Path(".")).kubernetes_namespace, "shop");
  logs.Write("containers/cart-7d9_shop_api-server-" + ids.container + ".log", "");
  const PodNames names = FindPodNames(ids, logs.Path("."));
  EXPECT_EQ(names.pod + " " + names.kubernetes_namespace + " " + names.container,
            "cart-7d9 shop api-server");
}

}  // namespace
}  // namespace unspool
