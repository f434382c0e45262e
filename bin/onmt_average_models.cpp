#include "onmt/commands/commands.h"

int main(int argc, char** argv) {
  return onmt::run_program(onmt::average_models_command, argc, argv);
}
