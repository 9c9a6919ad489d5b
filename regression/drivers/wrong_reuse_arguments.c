// Two jobs in flight share one argument list.
// Finding: write-while-owned

#include "driver.h"

int main(void) {
  prepare();
  run_model(0);
  submit(model_job(args[0], in, out[1])); /* BUG */
  finish();
  return 0;
}
