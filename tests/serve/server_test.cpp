#include <arpa/inet.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <future>

#include "onmt/base/descriptor.h"
#include "onmt/serve/guard.h"
#include "onmt/serve/routes.h"
#include "tests/support/files.h"

namespace onmt::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::StartsWith;

const std::string kModel = source_path("tests/fixtures/checkpoints/version1");

// A server on loopback. Its model's translations of the probe are stored beside it.
class Server : public ::testing::Test {
 protected:
  Server() { service_.keys().replace({{"secret"}}); }
  ~Server() override { server_.finish(); }

  Descriptor send(const std::string& bytes) const {
    Descriptor client(socket(AF_INET, SOCK_STREAM, 0));
    const sockaddr_in address{AF_INET, htons(port_), {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    EXPECT_EQ(write(client.get(), bytes.data(), bytes.size()), std::ssize(bytes));
    return client;
  }

  static std::string request(const std::string& body, const char* type = "application/json") {
    return fmt::format(
        "POST /translate HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: "
        "{}\r\nContent-Length: {}\r\n\r\n{}",
        type, body.size(), body);
  }

  static std::string asking_for(const Json& texts, const char* key = "secret") {
    return request(Json{{"q", texts}, {"source", "en"}, {"target", "de"}, {"api_key", key}}.dump());
  }

  std::string reply_to(const std::string& bytes) const {
    const Descriptor client = send(bytes);
    std::string reply;
    std::array<char, 4096> chunk{};
    for (ssize_t count = 0; (count = read(client.get(), chunk.data(), chunk.size())) > 0;)
      reply.append(chunk.data(), count);
    return reply;
  }

  Json translation_for(const std::string& bytes) const {
    const std::string reply = reply_to(bytes);
    return Json::parse(reply.substr(reply.find("\r\n\r\n"))).at("translatedText");
  }

  Tokens document() const {
    Tokens lines;
    while (join(lines).size() < 9000) lines.push_back(sources_[lines.size() % sources_.size()]);
    return lines;
  }

  static constexpr std::size_t kBodyBytes = 1 << 20;

  const Tokens sources_ = file_lines(source_path("tests/fixtures/opennmt-py/probe.en"));
  const Tokens expected_ = file_lines(kModel + ".de");
  Service service_{{{.paths = {kModel + ".safetensors"},
                     .options = {{"beam_size", "1"}, {"threads", "1"}, {"verbatim", "true"}},
                     .languages = {"en", "de"},
                     .memory = 200'000'000}},
                   16,
                   kBodyBytes};
  LanguagePairs pairs_{service_, ""};
  Guard guard_{service_, {.needs_key = true}};
  HttpServer server_{guard_.guarded(libretranslate_routes(service_, pairs_, true, kBodyBytes)),
                     {kBodyBytes, 20, 60}};
  int port_ = server_.start("127.0.0.1", 0);
};

TEST_F(Server, SentencesAndDocumentsAtOnceGetWhatEachGetsAlone) {
  const auto translate_document = [&] {
    const Json lines = translation_for(asking_for(document()));
    ASSERT_EQ(lines.size(), document().size());
    for (std::size_t index = 0; index < lines.size(); ++index)
      EXPECT_EQ(lines[index], expected_[index % expected_.size()]);
  };
  const auto translate_sentences = [&] {
    for (std::size_t index = 0; index < sources_.size(); ++index)
      EXPECT_EQ(translation_for(asking_for(sources_[index])), expected_[index]);
  };
  const std::array clients{std::async(std::launch::async, translate_document),
                           std::async(std::launch::async, translate_document),
                           std::async(std::launch::async, translate_sentences),
                           std::async(std::launch::async, translate_sentences)};
  for (const auto& client : clients) client.wait();
}

TEST_F(Server, ClientsThatStallOrLeaveAndAnUnloadDisturbNobody) {
  std::vector<Descriptor> stalled(30);
  for (Descriptor& client : stalled) client = send("POST /translate HTTP/1.1\r\n");
  for (std::size_t index = 0; index < 4; ++index) {
    send(asking_for(document()));
    service_.models().front()->unload();
    EXPECT_EQ(translation_for(asking_for(sources_[index])), expected_[index]);
  }
}

TEST_F(Server, AFormIsDecoded) {
  std::string text = sources_[0];
  std::ranges::replace(text, ' ', '+');
  EXPECT_EQ(translation_for(request("%71=" + text + "&source=en&&format&target=d%65&api_key=secret",
                                    "application/x-www-form-urlencoded")),
            expected_[0]);
}

TEST_F(Server, EachRefusalHasItsStatus) {
  EXPECT_THAT(reply_to(asking_for("A dog.", "guess")), StartsWith("HTTP/1.1 403"));
  EXPECT_THAT(reply_to(asking_for(7)), StartsWith("HTTP/1.1 400"));
  EXPECT_THAT(reply_to(asking_for(Tokens(kMostTextsInRequest + 1, "a"))),
              StartsWith("HTTP/1.1 413"));
  EXPECT_THAT(service_.metrics_text(), HasSubstr("413"));
}

TEST(ApiKeys, LimitsStartAfreshEachMinuteAndDay) {
  ApiKeys keys;
  auto time = std::chrono::system_clock::time_point(std::chrono::seconds(15));
  keys.now = [&] { return time; };
  const ApiKey key = ApiKey::parse("k name=shop requests_per_minute=1 characters_per_day=10");
  keys.count_request(key);
  EXPECT_THAT([&] { keys.count_request(key); },
              ::testing::Throws<HttpError>(::testing::Field(&HttpError::seconds_to_wait, 45)));
  keys.count_characters(key, 6);
  time += std::chrono::seconds(45);
  keys.count_request(key);
  EXPECT_THROW(keys.count_characters(key, 5), QuotaSpent);
  keys.count_characters(key, 4);
  time += std::chrono::days(1);
  keys.count_characters(key, 10);
  EXPECT_EQ(keys.totals().at("shop").characters, 20);
}

}  // namespace
}  // namespace onmt::testing
