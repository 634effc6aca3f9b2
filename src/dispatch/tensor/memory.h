/* Memory on the host. */
#ifndef TILEGYM_DISPATCH_TENSOR_MEMORY_H
#define TILEGYM_DISPATCH_TENSOR_MEMORY_H

#include <tilegym/tilegym.h>

enum { TGI_WORKSPACE_ALIGNMENT = 256 };

typedef struct tgi_host_workspace {
    void *data;
    size_t size;
} tgi_host_workspace;

/* Takes this thread's workspace, grown to `bytes`. While it is out, a nested call gets another. */
tg_status tgi_host_workspace_borrow(size_t bytes, tgi_host_workspace *loan);
void tgi_host_workspace_return(tgi_host_workspace loan);

#endif
