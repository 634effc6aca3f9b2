#include <tilegym/op.h>

static tg_status plan(tg_planner *planner, const tg_problem *problem) {
    return tg_decline(planner, "%s has a cuda backend already", problem->op->name);
}

TG_IMPL(add, cuda, .plan = plan);

static const tg_impl *const impls[] = {&tgimpl_add__cuda, NULL};
static const tg_table table = {.abi_version = TG_ABI_VERSION, .name = "repeater", .impls = impls};
TG_API const tg_table *const TG_PLUGIN_SYMBOL = &table;
