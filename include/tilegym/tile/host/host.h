// The tile language on the CPU: docs/cpu-backend.md. One thread runs a whole block. Element types and strides
// are run-time values, so a kernel is compiled once, and its heavy steps are routines of the library.
#pragma once

#include <tilegym/tile/host/arithmetic.h>
#include <tilegym/tile/host/export.h>
#include <tilegym/tile/host/memory.h>
#include <tilegym/tile/host/move.h>
#include <tilegym/tile/host/pairs.h>
#include <tilegym/tile/host/product.h>
#include <tilegym/tile/host/reduce.h>
#include <tilegym/tile/host/triangle.h>
#include <tilegym/tile/host/value.h>
