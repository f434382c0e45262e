#include "onmt/formats/marian_file.h"

#include <fmt/ranges.h>

#include <charconv>
#include <cmath>

#include "onmt/formats/bytes.h"
#include "onmt/formats/zip.h"
#include "onmt/formats/zip_writer.h"

namespace onmt {
namespace {

constexpr std::string_view kMarianConfig = "special:model.yml";
constexpr std::size_t kMostAxes = 4;

void add_item(MarianTensor item, MarianContents& contents) {
  if (item.name != kMarianConfig) return contents.tensors.push_back(std::move(item));
  contents.config = item.values.bytes.substr(0, item.values.bytes.find('\0'));
}

// ---- .npz: an uncompressed zip of arrays, each after a header in Python's syntax.

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kNpySuffix = ".npy";

std::string_view npy_field(std::string_view header, std::string_view before, char after) {
  const std::size_t at = header.find(before);
  if (at == std::string_view::npos) throw InputError("an array's header is damaged");
  header.remove_prefix(at + before.size());
  return header.substr(0, header.find(after));
}

TensorView parse_npy(std::string_view bytes) {
  ByteCursor cursor(bytes);
  if (cursor.take(kNpyMagic.size()) != kNpyMagic)
    throw InputError("it holds other files than arrays");
  const bool is_first_version = cursor.take(2)[0] == 1;
  const std::string_view header =
      cursor.take(is_first_version ? cursor.read<std::uint16_t>() : cursor.read<std::uint32_t>());

  const std::string_view type = npy_field(header, "'descr': '", '\'');
  const bool is_bytes = type.ends_with("i1") || type.ends_with("u1");
  if (!is_bytes && type != "<f4" && type != "<f2")
    throw InputError("an array is not of float32 or float16");
  Shape shape;
  const std::string_view sizes = npy_field(header, "'shape': (", ')');
  for (const char* at = sizes.data(); at < sizes.data() + sizes.size(); ++at) {
    if (*at == ',' || *at == ' ') continue;
    const auto [end, error] =
        std::from_chars(at, sizes.data() + sizes.size(), shape.emplace_back());
    if (error != std::errc() || shape.size() > kMostAxes)
      throw InputError("an array's shape is damaged");
    at = end - 1;
  }
  const bool is_by_columns = npy_field(header, "'fortran_order': ", ',') == "True";
  if (is_by_columns) std::ranges::reverse(shape);
  TensorView view = contiguous_view(is_bytes        ? ElementType::uint8
                                    : type == "<f4" ? ElementType::float32
                                                    : ElementType::float16,
                                    shape, cursor.rest());
  if (is_by_columns) {
    std::ranges::reverse(view.shape);
    std::ranges::reverse(view.strides);
  }
  return view;
}

MarianContents parse_npz(std::string_view bytes) {
  if (!is_zip(bytes)) throw InputError("this is no .npz file");
  MarianContents contents;
  for (const ZipEntry& entry : stored_zip_entries(bytes)) {
    if (crc32_of(entry.bytes) != entry.crc)
      throw InputError("the file is damaged: an array does not match its checksum");
    add_item(
        {std::string(entry.name.substr(0, entry.name.rfind(kNpySuffix))), parse_npy(entry.bytes)},
        contents);
  }
  return contents;
}

void add_npy(ZipWriter& zip, std::string_view name, const TensorView& array) {
  constexpr std::size_t kAlignment = 16;
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  array.type == ElementType::float32 ? "<f4" : "|i1", fmt::join(array.shape, ", "),
                  array.shape.size() == 1 ? "," : "");
  const std::string start = std::string(kNpyMagic) + '\1' + '\0';
  header.append(kAlignment - 1 - (start.size() + 2 + header.size()) % kAlignment, ' ') += '\n';
  header.insert(0, start + bytes_of(static_cast<std::uint16_t>(header.size())));
  zip.start(std::string(name).append(kNpySuffix), header.size() + array.bytes.size());
  zip.append(header);
  zip.append(array.bytes);
}

// ---- .bin: a version and a count, each item's header, their names, their shapes, and their data.

constexpr std::uint64_t kBinVersion = 1;
constexpr std::uint64_t kBinAlignment = 256;

enum class BinType : std::uint64_t {
  int8 = 0x101,
  float16 = 0x402,
  float32 = 0x404,
  intgemm8 = 0x4101
};

struct BinHeader {
  std::uint64_t name_size;
  BinType type;
  std::uint64_t axes;
  std::uint64_t data_size;
};

MarianTensor bin_item(std::string name, BinType type, const Shape& shape, std::string_view data) {
  if (type == BinType::float32 || type == BinType::float16)
    return {std::move(name),
            contiguous_view(type == BinType::float32 ? ElementType::float32 : ElementType::float16,
                            shape, data)};
  if (type == BinType::int8)
    return {std::move(name), contiguous_view(ElementType::uint8, shape, data)};
  if (type != BinType::intgemm8) {
    throw InputError(
        fmt::format("it has weights of Marian's type {:#x}, which are packed for one processor; "
                    "take the .npz that they were made from",
                    static_cast<std::uint64_t>(type)));
  }
  TensorView values = contiguous_view(ElementType::int8, shape, data);
  if (shape.size() == 2 && !is_marian_table(name)) values.strides = {1, shape[0]};
  const auto multiplier = ByteCursor(data).skip(values.bytes.size()).read<float>();
  if (!std::isnormal(multiplier)) throw InputError("the file is damaged: a matrix has no scale");
  return {std::move(name), values, multiplier};
}

MarianContents parse_bin(std::string_view bytes) {
  ByteCursor cursor(bytes);
  if (cursor.read<std::uint64_t>() != kBinVersion) throw InputError("this is no model of Marian's");
  std::vector<BinHeader> headers;
  for (auto left = cursor.read<std::uint64_t>(); left > 0; --left)
    headers.push_back(cursor.read<BinHeader>());
  std::vector<std::string> names(headers.size());
  for (std::size_t item = 0; item < headers.size(); ++item) {
    const std::string_view name = cursor.take(headers[item].name_size);
    names[item] = name.substr(0, name.find('\0'));
  }
  std::vector<Shape> shapes(headers.size());
  for (std::size_t item = 0; item < headers.size(); ++item) {
    if (headers[item].axes > kMostAxes) throw InputError("an array's shape is damaged");
    while (shapes[item].size() < headers[item].axes)
      shapes[item].push_back(cursor.read<std::int32_t>());
  }
  cursor.skip(cursor.read<std::uint64_t>());
  MarianContents contents;
  for (std::size_t item = 0; item < headers.size(); ++item)
    add_item(bin_item(names[item], headers[item].type, shapes[item],
                      cursor.take(headers[item].data_size)),
             contents);
  return contents;
}

void write_bin(const std::string& path, const std::vector<MarianTensor>& items) {
  const auto padding = [](std::size_t size) {
    return (kBinAlignment - size % kBinAlignment) % kBinAlignment;
  };
  std::string start = bytes_of(kBinVersion) + bytes_of(std::uint64_t{items.size()});
  std::string names;
  std::string shapes;
  std::vector<std::string> trailers;
  for (const auto& [name, values, multiplier] : items) {
    const BinType type = values.type == ElementType::float32 ? BinType::float32
                         : values.type == ElementType::int8  ? BinType::intgemm8
                                                             : BinType::int8;
    std::string& trailer =
        trailers.emplace_back(type == BinType::intgemm8 ? bytes_of(multiplier) : "");
    trailer.append(padding(values.bytes.size() + trailer.size()), '\0');
    for (const std::uint64_t field : {name.size() + 1, static_cast<std::size_t>(type),
                                      values.shape.size(), values.bytes.size() + trailer.size()})
      start += bytes_of(field);
    names += name + '\0';
    for (const std::int64_t size : values.shape)
      shapes += bytes_of(static_cast<std::int32_t>(size));
  }
  start += names + shapes;
  const std::uint64_t gap = padding(start.size() + sizeof(std::uint64_t));
  AtomicFile file(path);
  file.write(start + bytes_of(gap) + std::string(gap, '\0'));
  for (std::size_t item = 0; item < items.size(); ++item) {
    file.write(items[item].values.bytes);
    file.write(trailers[item]);
  }
  file.commit();
}

}  // namespace

bool is_marian_table(std::string_view name) { return name.ends_with("Wemb"); }

MarianContents parse_marian(std::string_view bytes, MarianFormat format) {
  return format == MarianFormat::npz ? parse_npz(bytes) : parse_bin(bytes);
}

void write_marian(const std::string& path, const MarianContents& contents, MarianFormat format) {
  const std::string config = contents.config + '\0';
  std::vector<MarianTensor> items = contents.tensors;
  items.push_back({std::string(kMarianConfig),
                   contiguous_view(ElementType::uint8, {std::ssize(config)}, config)});
  if (format == MarianFormat::bin) return write_bin(path, items);
  ZipWriter zip(path);
  for (const MarianTensor& item : items) add_npy(zip, item.name, item.values);
  zip.commit();
}

}  // namespace onmt
