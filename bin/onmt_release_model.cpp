#include "onmt/commands/commands.h"

int main(int argc, char** argv) {
  return onmt::run_program(onmt::release_model_command, argc, argv);
}
