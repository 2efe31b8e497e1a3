#pragma once

// The directives that shape a function's region and storage.

#include "core/frontend/pipe/directive.h"

namespace stepwell::pipe_frontend::storage_directives {

void bound(Directive& directive, Function& function);
void store_in(Directive& directive, Function& function);
void reorder_storage(Directive& directive, Function& function);
void align_storage(Directive& directive, Function& function);
void fold_storage(Directive& directive, Function& function);
void async(Directive& directive, Function& function);

}  // namespace stepwell::pipe_frontend::storage_directives
