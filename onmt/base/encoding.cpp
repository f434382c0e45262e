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

icu::LocalUConverterPointer converter_for(const char* encoding, UErrorCode& status) {
  icu::LocalUConverterPointer converter(ucnv_open(encoding, &status));
  for (const auto& [label, superset] : kSupersets) {
    const char* standard = ucnv_getAlias(label, 0, &status);
    if (U_SUCCESS(status) &&
        ucnv_compareNames(ucnv_getName(converter.getAlias(), &status), standard) == 0)
      return icu::LocalUConverterPointer(ucnv_open(superset, &status));
  }
  return converter;
}

}  // namespace

bool is_known_encoding(const std::string& encoding) { return decoded("", encoding).has_value(); }

std::optional<std::string> decoded(std::string_view bytes, const std::string& encoding) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter = converter_for(encoding.c_str(), status);
  ucnv_setToUCallBack(converter.getAlias(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr,
                      &status);
  const icu::UnicodeString text(bytes.data(), static_cast<std::int32_t>(bytes.size()),
                                converter.getAlias(), status);
  std::string utf8;
  return U_SUCCESS(status) ? std::optional(text.toUTF8String(utf8)) : std::nullopt;
}

}  // namespace onmt
