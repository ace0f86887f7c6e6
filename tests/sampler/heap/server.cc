// Serves requests, and forgets to drop the session of every fourth. It prints what that leaks.
#include <array>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

struct Session {
  Session() {}  // NOLINT(modernize-use-equals-default): the buffer stays untouched.
  std::array<char, 64 << 10> buffer;
};

struct alignas(256) Page {
  Page() {}  // NOLINT(modernize-use-equals-default)
  std::array<char, 16 << 10> bytes;
};

using Sessions = std::map<int, std::unique_ptr<Session>>;

[[gnu::noipa]] void OpenSession(Sessions& sessions, int id) {
  sessions[id] = std::make_unique<Session>();
}

[[gnu::noipa]] size_t ParseRequest(int id) {
  std::vector<std::string> headers;
  for (int i = 0; i < 20; ++i) headers.emplace_back(200 + id % 50, 'h');
  return headers.size();
}

[[gnu::noipa]] void RenderPages(Page*& pages) { pages = new (std::nothrow) Page[2]; }

int main() {
  auto& sessions = *new Sessions;
  for (int id = 0; id < 1 << 16; ++id) {
    OpenSession(sessions, id);
    ParseRequest(id);
    Page* pages = nullptr;
    RenderPages(pages);
    delete[] pages;
    if (id % 4 != 0) sessions.erase(id);
  }
  std::printf("%zu\n", sessions.size() * sizeof(Session));
}
