// TILE_EXPORT: a kernel's descriptor, with an entry point and a list of parameters made from its signature.
#pragma once

#include <tilegym/tile/host/memory.h>

namespace tile {

struct Const {
    int value;
    operator int() const { return value; }
};

namespace host {

template <class P> struct Parameter {
    static_assert(sizeof(P) == 0, "a kernel's parameter is a View, IndexView, Index, float or Const");
};
template <class T> struct Parameter<ViewOf<T>> {
    static constexpr tg_host_parameter kind = same<T, float> ? TG_HOST_VIEW : TG_HOST_INDEX_VIEW;
    static ViewOf<T> from(const tg_host_arg &arg) { return {arg.view}; }
};
template <> struct Parameter<Index> {
    static constexpr tg_host_parameter kind = TG_HOST_INDEX;
    static Index from(const tg_host_arg &arg) { return arg.integer; }
};
template <> struct Parameter<float> {
    static constexpr tg_host_parameter kind = TG_HOST_FLOAT;
    static float from(const tg_host_arg &arg) { return arg.real; }
};
template <> struct Parameter<Const> {
    static constexpr tg_host_parameter kind = TG_HOST_CONST;
    static Const from(const tg_host_arg &arg) { return {int(arg.integer)}; }
};

template <int... I> struct Positions {};
template <int COUNT, int... I> struct CountTo : CountTo<COUNT - 1, COUNT - 1, I...> {};
template <int... I> struct CountTo<0, I...> : Positions<I...> {};

template <auto KERNEL> struct Entry;
template <class... P, void (*KERNEL)(P...)> struct Entry<KERNEL> {
    static_assert(sizeof...(P) <= TG_MAX_ARGS, "a kernel has at most TG_MAX_ARGS parameters");

    template <int... I> static TILE_FN void call(const tg_host_arg *args, Positions<I...>) {
        KERNEL(Parameter<P>::from(args[I])...);
    }
    static void run_block(tg_host_block *running) {
        block = running;
        call(running->args, CountTo<sizeof...(P)>());
    }
    static constexpr tg_host_parameter parameters[] = {Parameter<P>::kind..., TG_HOST_END};
    static constexpr tg_host_kernel kernel = {run_block, {}, parameters, {}};
};

} // namespace host
} // namespace tile

// The build defines TILE_FILE, the path under which it embeds this source for the GPU backends.
#define TILE_EXPORT(name, ...)                                                                               \
    extern "C" constinit const tg_kernel name##_kernel = {                                                   \
        #name, TILE_FILE, &::tile::host::Entry<&::name<__VA_ARGS__>>::kernel, {__VA_ARGS__}, {}}
