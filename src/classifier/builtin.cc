#include "classifier/builtin.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

#include "util/status.h"

namespace tamis {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "builtin:";
constexpr std::array<std::string_view, 2> kBuiltinNames = {
    "builtin:sentiment", "builtin:sentiment-neutral"};

// The folder of the program or shared object that holds this code.
fs::path OwnFolder() {
  Dl_info info;
  link_map* object = nullptr;
  dladdr1(kPrefix.data(), &info, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  // The program itself has no name there.
  const bool shared = object != nullptr && *object->l_name != '\0';
  std::error_code error;
  return fs::canonical(shared ? object->l_name : "/proc/self/exe", error)
      .parent_path();
}

}  // namespace

// No failure is kNotFound, which would invite the caller to create the model.
absl::StatusOr<std::string> ResolveBuiltin(const std::string& path) {
  if (!path.starts_with(kPrefix)) return path;
  if (std::ranges::find(kBuiltinNames, path) == kBuiltinNames.end()) {
    return BadUsage("there is no {}; the built-in models are {} and {}", path,
                    kBuiltinNames[0], kBuiltinNames[1]);
  }
  const fs::path folder = OwnFolder();
  const fs::path name = "builtin/" + path.substr(kPrefix.size()) + ".tamis";
  const fs::path beside = folder / name;
  const fs::path installed = folder.parent_path() / "share/tamis" / name;
  for (const fs::path& file : {beside, installed}) {
    if (std::error_code error; fs::exists(file, error)) return file.string();
  }
  return BadUsage(
      "{} is neither at {} nor at {}; the build's target 'starter' makes it",
      path, beside.string(), installed.string());
}

absl::Status CheckNotBuiltin(const std::string& path) {
  if (!path.starts_with(kPrefix)) return absl::OkStatus();
  return BadUsage("{} is a name for a built-in model, which is only read",
                  path);
}

}  // namespace tamis
