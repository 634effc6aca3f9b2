// Names an activation function, for plans and kernels alike. matmul's `activation` choices are in this order.
#pragma once

enum { TGI_IDENTITY, TGI_RELU, TGI_GELU, TGI_GELU_TANH, TGI_SILU, TGI_TANH, TGI_SQUARED_RELU };
