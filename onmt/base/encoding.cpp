#include "onmt/base/encoding.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

namespace onmt {
namespace {

// Files with these labels really use a larger set, such as Windows's quotes and euro sign. Browsers
// read them so too.
constexpr std::pair<const char*, const char*> kSupersets[] = {
    {"ISO-8859-1", "windows-1252"}, {"US-ASCII", "windows-1252"}, {"ISO-8859-9", "windows-1254"},
    {"GB2312", "GB18030"},          {"GBK", "GB18030"},           {"EUC-KR", "windows-949"}};

// It stops at bytes that are not in the encoding.
std::shared_ptr<UConverter> converter_for(const std::string& encoding, UErrorCode& status) {
  std::shared_ptr<UConverter> converter(ucnv_open(encoding.c_str(), &status), ucnv_close);
  for (const auto& [label, superset] : kSupersets) {
    const char* standard = ucnv_getAlias(label, 0, &status);
    if (U_SUCCESS(status) &&
        ucnv_compareNames(ucnv_getName(converter.get(), &status), standard) == 0)
      converter.reset(ucnv_open(superset, &status), ucnv_close);
  }
  ucnv_setToUCallBack(converter.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  return converter;
}

}  // namespace

bool is_known_encoding(const std::string& encoding) { return decoded("", encoding).has_value(); }

std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const std::shared_ptr<UConverter> converter = converter_for(encoding, status);
  const icu::UnicodeString text(bytes.data(), static_cast<std::int32_t>(bytes.size()),
                                converter.get(), status);
  std::string utf8;
  return U_SUCCESS(status) ? std::optional(text.toUTF8String(utf8)) : std::nullopt;
}

ByteOrderMark byte_order_mark(std::string_view bytes) {
  constexpr int kLongestMark = 3;  // The marks of rarer encodings may as well be text.
  UErrorCode status = U_ZERO_ERROR;
  std::int32_t size = 0;
  const std::string start(bytes.substr(0, kLongestMark));
  const char* name =
      ucnv_detectUnicodeSignature(start.data(), static_cast<int>(start.size()), &size, &status);
  if (name == nullptr || !std::string_view(name).starts_with("UTF")) return {};
  return {name, static_cast<std::size_t>(size)};
}

StreamDecoder::StreamDecoder(const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  converter_ = converter_for(encoding, status);
}

void StreamDecoder::decode(std::string_view bytes, std::string& text) {
  std::u16string units(bytes.size() + 2, u'\0');
  for (const char* next = bytes.data();; text += '\xff') {
    UErrorCode status = U_ZERO_ERROR;
    char16_t* end = units.data();
    ucnv_toUnicode(converter_.get(), &end, end + units.size(), &next, bytes.data() + bytes.size(),
                   nullptr,
                   /*flush=*/false, &status);
    icu::UnicodeString(units.data(), static_cast<int>(end - units.data())).toUTF8String(text);
    if (U_SUCCESS(status)) return;
  }
}

bool StreamDecoder::is_inside_character() const {
  UErrorCode status = U_ZERO_ERROR;
  return ucnv_toUCountPending(converter_.get(), &status) > 0;
}

}  // namespace onmt
