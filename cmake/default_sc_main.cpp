// The SystemC library refers to sc_main, but never calls it in a program that has its own main().
extern "C" int sc_main(int /*argc*/, char** /*argv*/) { return 1; }
