// Names an activation function, for plans and kernels alike.
#pragma once

enum { TGI_IDENTITY, TGI_RELU, TGI_GELU, TGI_GELU_TANH, TGI_SILU, TGI_TANH };
