#pragma once

#include <map>
#include <string>
#include "onmt/formats/zip.h"

// Small zip archives in memory. libarchive's zip code would load OpenSSL, and could not keep an
// entry's packed bytes.
namespace onmt {

// Takes as much memory as the entry's size says. Throws InputError if it is damaged or encrypted.
std::string unpacked(const ZipEntry& entry);

// A copy of the archive in which some entries, by their names, have new bytes. Each keeps its place
// and its method, as OpenDocument's first entry must.
std::string with_entries_replaced(
    std::string_view archive, const std::map<std::string, std::string, std::less<>>& replacements);

}  // namespace onmt
