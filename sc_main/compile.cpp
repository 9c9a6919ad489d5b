// `vnpu compile`.

#include "sc_main/options.hpp"
#include "sc_main/output.hpp"
#include "sc_main/session_options.hpp"
#include "testbench/session/session.hpp"

namespace vnpu::cli {
namespace {

ExitStatus execute_compile(const Arguments& arguments) {
  const Session session(arguments.value(kModelOption), session_options(arguments),
                        Session::Purpose::compile);
  session.save(arguments.value(kProgramOutputOption));
  publish(arguments, session.inspect());
  return ExitStatus::success;
}

}  // namespace

Subcommand compile_subcommand() {
  return {"compile", "Compile an ONNX model to a program file",
          workload_options({kProgramOutputOption, kJsonOption, kThreadsOption}), execute_compile};
}

}  // namespace vnpu::cli
