// Names a divergence, for plans and kernels alike. The choices of the attribute `kind` are in this order.
#pragma once

enum { TGI_KL, TGI_REVERSE_KL, TGI_JENSEN_SHANNON, TGI_TOTAL_VARIATION };
