// Translates standard input, a line at a time.

#include <onmt/api/translator.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: embed MODEL\n";
    return 2;
  }
  try {
    const onmt::Translator translator(argv[1], {{"beam_size", "4"}});
    for (std::string line; std::getline(std::cin, line);) {
      std::cout << translator.translate(line).text << '\n';
    }
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
