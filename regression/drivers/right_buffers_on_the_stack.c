// A job's arguments and output are local variables, in one call after another.

#include "driver.h"

FN int infer(void) {
  uint64_t arguments[4];
  volatile uint8_t logits[40];
  submit(model_job(arguments, in, logits));
  finish();
  return verdict(logits);
}

int main(void) {
  prepare();
  return infer() | infer();
}
