// The names of nn.Module objects, by address.
#pragma once

#include <string>

namespace rc
{

// Null if the module has not been named. The string lives as long as the process.
const std::string *module_name(const void *module);

// Names a module that is being called, and everything in it, as `named_modules` would. Takes the interpreter
// lock, but runs no Python code, which Dynamo would try to compile.
void name_modules(void *root);

} // namespace rc
