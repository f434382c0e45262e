#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace onmt {

struct WebRequest {
  std::string url;
  std::string token;  // It goes only to the URL's own host and port, wherever that redirects to.
  bool wants_only_headers = false;
  std::int64_t first_byte = 0;
};

struct WebReply {
  // Empty if it has none. `name` is in small letters.
  std::string header(const std::string& name) const;

  long status = 0;  // Of the last reply.
  std::map<std::string, std::string>
      headers;                // The last reply's, and earlier ones' that start with "x-".
  std::string failure;        // Empty unless the transfer broke down.
  bool lacks_ranges = false;  // The server can only start at the first byte.
};

// Through libcurl. That is loaded only now, so programs start without it and its TLS library, and
// an installed one takes the system's, with its certificates and security updates. `on_bytes` gets
// only the body of a success, and may throw.
WebReply fetch(const WebRequest& request,
               const std::function<void(std::string_view)>& on_bytes = {});

}  // namespace onmt
