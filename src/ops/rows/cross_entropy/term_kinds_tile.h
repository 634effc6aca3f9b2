// What a call adds to plain cross entropy, as bits of a Const, for plans and kernels alike.
#pragma once

enum { TGI_SCALED = 1, TGI_CAPPED = 2, TGI_SMOOTHED = 4, TGI_Z_LOSS = 8 };

// From here on, rounding lse to f32 would change the chances by more than 1e-5.
enum { TGI_COARSE_LSE = 256 };
